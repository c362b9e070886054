import numpy as np
from constants import SLOPE


def inputs():
    return {"x": np.arange(4.0)}


def build():
    return np.array([SLOPE, 0.25])


def save(model, path):
    np.save(path + "/line.npy", model)


def load(path):
    return np.load(path + "/line.npy")


def infer(model, inputs):
    return np.polyval(model, inputs["x"])
