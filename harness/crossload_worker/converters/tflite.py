"""Keras and SavedModel to TFLite. Inputs and outputs stay float, however it is quantized."""

from typing import Any, Dict, Iterator

import tensorflow as tf

from crossload_worker.converters import Ports, Source, served
from crossload_worker.feeds import batches


def convert(source: Source, path: str, options: Dict[str, Any]) -> Ports:
    folder, ports = served.export(source)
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
