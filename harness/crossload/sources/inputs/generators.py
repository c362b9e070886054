"""Seeded inputs. numpy keeps RandomState's stream the same in every release."""

import math
import zlib

import numpy as np

from crossload.core.sources import Generated
from crossload.core.tensors import Array


def generate(given: Generated, seed: int, name: str) -> Array:
    # With the name in the seed, two inputs differ, and adding one leaves the others as they were.
    random = np.random.RandomState([seed, zlib.crc32(name.encode())])
    shape, p = given.shape, given.parameters
    values: Array
    match given.kind:
        case "uniform":
            values = random.uniform(p["low"], p["high"], shape)
        case "normal":
            values = random.normal(p["mean"], p["std"], shape)
        case "pixels":
            values = random.randint(0, 256, shape, np.uint8)
        case "integers":
            values = random.randint(int(p["low"]), int(p["high"]), shape, np.int64)
        case "ramp":
            values = (p["start"] + p["step"] * np.arange(math.prod(shape))).reshape(shape)
        case _:
            values = np.full(shape, p["value"])
    return np.asarray(values).astype(given.dtype)
