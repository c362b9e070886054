"""Exports a Keras model or a tf.Module as a SavedModel whose signature's names are known."""

import os
import tempfile
from typing import Any, Dict, Tuple

import tensorflow as tf

from crossload_worker.sdk import arrays
from crossload_worker.sdk.converters import Output, Source, TensorMapping, plain_names


def export(source: Source) -> Tuple[str, TensorMapping]:
    inputs = source.inputs()
    example = source.example(inputs)
    fed, named = plain_names(list(inputs), source.output_names(example))
    runner, model = source.runner, source.model

    def serve(*tensors: Any) -> Dict[str, Any]:
        result = runner.call(dict(zip(inputs, tensors)))
        return {named[name]: tensor for name, tensor in arrays.leaves(result)}

    specs = []
    for name, values in example.items():
        shape = values.shape if source.is_fixed or not values.ndim else (None, *values.shape[1:])
        specs.append(tf.TensorSpec(shape, tf.constant(values).dtype, fed[name]))
    folder = os.path.join(tempfile.mkdtemp(), "model")
    if isinstance(model, tf.keras.layers.Layer) and hasattr(tf.keras, "export"):
        archive = tf.keras.export.ExportArchive()
        archive.track(model)
        archive.add_endpoint("serving_default", serve, specs)
        archive.write_out(folder)
    else:
        module = tf.Module()
        module.model = model
        tf.saved_model.save(module, folder, tf.function(serve, input_signature=specs))
    feed = {fed[name]: values for name, values in inputs.items()}
    return folder, TensorMapping(feed, {name: Output(plain) for name, plain in named.items()})
