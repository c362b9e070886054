"""A list's `input_get` functions, each of which fills a shape."""

import math
from pathlib import Path

import numpy as np

from crossload.core.sources import ImageSettings
from crossload.core.tensors import Array
from crossload.sources.inputs.images import complete_settings, read_images
from crossload.util.yaml_nodes import Node

_GENERATORS: dict[str, dict[str, object]] = {
    "get_random": {"generate": "uniform"},
    "get_random256": {"generate": "integers", "high": 257, "dtype": "float32"},
    "get_ramp": {"generate": "ramp"},
    "get_ones": {"generate": "constant"},
    "get_ones_int32": {"generate": "constant", "dtype": "int32"},
    "get_zeros": {"generate": "constant", "value": 0},
    "get_zeros_int32": {"generate": "constant", "value": 0, "dtype": "int32"},
    "get_zeros_int64": {"generate": "constant", "value": 0, "dtype": "int64"},
    "get_small_rand_int32": {"generate": "integers", "low": 1, "high": 100, "dtype": "int32"},
}
# The photograph beside the list, and the dtype of its pixels.
_PHOTOGRAPHS = {
    "get_beach": ("beach.jpg", "float32"),
    "get_beach_uint8": ("beach.jpg", "uint8"),
    "get_car": ("car.JPEG", "float32"),
    "get_ade20k": ("ade20k.jpg", "float32"),
    "get_ade20k_uint8": ("ade20k.jpg", "uint8"),
}


def fill(function: Node, shape: list[int]) -> dict[str, object] | Array:
    """A generator as matrix.yaml has it, or else the values."""
    name = function.choice([*_GENERATORS, *_PHOTOGRAPHS, "get_zeros_then_ones"], "input_get")
    if name in _GENERATORS:
        return _GENERATORS[name] | {"shape": shape}
    if name not in _PHOTOGRAPHS:
        count = math.prod(shape)
        return (np.arange(count) >= count // 2).astype("int32").reshape(shape)
    file, dtype = _PHOTOGRAPHS[name]
    if len(shape) != 4 or shape[3] != 3:
        function.fail(f"{name} fills a shape of [batch, height, width, 3], not {shape}.")
    if not (path := Path(function.file.parent, file)).is_file():
        function.fail(f"{name} needs {file} beside the list.")
    settings = ImageSettings(resize=tuple(shape[1:3]), layout="NHWC", scale=(1,), dtype=dtype)
    return read_images(path, [path], complete_settings(settings, None)).repeat(shape[0], axis=0)
