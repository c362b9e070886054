"""Keras and SavedModel to TFLite. Inputs and outputs stay float, however it is quantized."""

from typing import Any, Dict, Iterator

import tensorflow as tf

from crossload_plugins.tensorflow.worker import export_saved_model
from crossload_worker.sdk.converters import Source, TensorMapping
from crossload_worker.sdk.feeds import batches
from crossload_worker.sdk.hooks import (
    ConverterHooks,
    Options,
)


def convert(source: Source, path: str, options: Options) -> TensorMapping:
    folder, ports = export_saved_model.export(source)
    converter = tf.lite.TFLiteConverter.from_saved_model(folder, ["serving_default"])
    quantize = options.get("quantize", "none")

    def samples() -> Iterator[Dict[str, Any]]:
        return batches(ports.feed, source.rows)

    if quantize != "none":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if quantize == "float16":
        converter.target_spec.supported_types = [tf.float16]
    elif quantize == "int8":
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.representative_dataset = samples
    with open(path, "wb") as file:
        file.write(converter.convert())
    return ports


HOOKS = ConverterHooks(convert=convert)
