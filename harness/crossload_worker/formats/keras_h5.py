"""A whole Keras model in HDF5. The calls are those of .keras, and the name's ending decides."""

from crossload_worker.formats.keras import load, save

__all__ = ["load", "save"]

FILE = "model.h5"
NEEDS_SUFFIX = True
