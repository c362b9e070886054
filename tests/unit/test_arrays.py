from collections import namedtuple

import numpy as np
import pytest

from crossload.core.tensors import open_folder
from crossload_worker.sdk import arrays, noise

ONE = np.ones(2)


@pytest.mark.parametrize(
    ("result", "names"),
    [
        (ONE, ["output"]),
        (0.5, ["output"]),
        ([0.5, 0.25], ["output"]),
        ((0.5, "cat"), ["0", "1"]),
        (namedtuple("Pair", "a b")(ONE, ONE), ["0", "1"]),
        ({"a": [ONE, {"b": ONE}], 3: ONE}, ["a.0", "a.1.b", "3"]),
    ],
)
def test_outputs_are_named_by_their_place(result, names):
    assert list(arrays.flatten(result)) == names


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (None, "'output' is NoneType"),
        ({"y": np.array(["a", None])}, "'y' is an array of object"),
        ({"y": np.ma.masked_array([1.0], [True])}, "masked"),
        ({"a.b": ONE, "a": {"b": ONE}}, "both named 'a.b'"),
    ],
)
def test_what_cannot_be_compared_is_refused(result, said):
    with pytest.raises((TypeError, ValueError), match=said):
        arrays.flatten(result)


def test_outputs_are_copied_before_the_model_can_change_them():
    buffer = np.zeros(2)
    named = arrays.flatten(buffer)
    buffer += 1
    assert named["output"].values.tolist() == [0, 0]


def test_the_host_reads_what_the_worker_stores_under_any_name(tmp_path):
    result = {"../a/b:0": np.eye(2, 3).T, "größe": np.array(["a", "bc"], object), "n": 3}
    arrays.save(arrays.flatten(result), str(tmp_path / "outputs"))
    tensors = open_folder(tmp_path / "outputs")
    assert {name: (t.dtype, next(t.chunks()).tolist()) for name, t in tensors.items()} == {
        "../a/b:0": ("float64", [1, 0, 0, 1, 0, 0]),
        "größe": ("str", ["a", "bc"]),
        "n": ("int64", [3]),
    }


@pytest.mark.parametrize("dtype", ["f2", "f8", "i8", "u1", "?"])
@pytest.mark.parametrize("shape", [(), (3, 2)])
def test_noise_changes_every_value_and_nothing_else(dtype, shape):
    values = np.ones(shape, dtype)
    other = noise.like(values)
    assert (other.shape, other.dtype) == (shape, values.dtype)
    assert (other != values).all()
