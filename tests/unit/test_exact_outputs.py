"""What counts in an output besides its values, and outputs too small for the default tolerance."""

import numpy as np
import pandas as pd
import pytest

from crossload.comparison import reference
from crossload.comparison.compare import compare
from crossload.comparison.describe import describe
from crossload.core.matrix import Tolerance
from crossload.core.tensors import open_folder
from crossload_worker.sdk import arrays

SCORES = pd.DataFrame({"low": [0.25, 0.5], "high": [0.75, 0.125]}, index=["ann", "bo"])
TINY = np.array([[3e-6], [1.2e-5], [7e-6]], "float32")


@pytest.fixture
def compared(tmp_path):
    """With the second result's outputs."""

    def compared(one, other, tolerance=None):
        for side, result in (("one", one), ("other", other)):
            arrays.save(arrays.flatten(result), str(tmp_path / side))
        expected, actual = open_folder(tmp_path / "one"), open_folder(tmp_path / "other")
        return compare(expected, actual, tolerance or Tolerance()), actual

    return compared


@pytest.mark.parametrize(
    ("one", "other", "said"),
    [
        (SCORES, SCORES.set_axis(["bo", "ann"]), "the index of output: 2 of 2 rows differ"),
        (SCORES.low, SCORES.low.set_axis(["ann", "cy"]), "the index of output: 1 of 2 rows"),
        (SCORES.low, SCORES.low.reset_index(drop=True), "only one side has any"),
        ({"t": [SCORES]}, {"t": [SCORES[["high", "low"]]]}, "the column order of t.0"),
        (SCORES.stack(), SCORES.rename(columns={"low": "lo"}).stack(), "the index of output"),
        (["a", "b"], ["a", "b\0"], "the trailing NULs of output"),
        (["x" * 500 + "a"], ["x" * 500 + "b"], "xa', got ...'xx"),
    ],
)
def test_a_difference_is_found_and_shown(compared, one, other, said):
    comparison, _ = compared(one, other)
    assert not comparison.matches
    assert said in describe(comparison)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (SCORES, SCORES.set_axis(SCORES.index.astype(object))),
        (pd.Series([1.5], pd.Index([7], "int32")), pd.Series([1.5], pd.Index([7], "int64"))),
        (pd.Series([1.5, 2.5]), np.array([1.5, 2.5])),
        ({"a": 1.5, "b": 2.5}, {"b": 2.5, "a": 1.5}),
    ],
)
def test_the_same_labels_in_another_dtype_and_a_dicts_order_are_no_difference(compared, one, other):
    assert compared(one, other)[0].matches


def test_integers_that_only_floats_could_hold_are_refused():
    with pytest.raises(TypeError, match="integers that no one dtype holds"):
        arrays.flatten([1, 2**63 + 1])


@pytest.mark.parametrize(
    ("one", "other", "is_weak"),
    [
        (TINY, TINY * 0.3, True),
        ({"big": TINY * 1e6, "tiny": TINY}, {"big": TINY * 1e6, "tiny": TINY * 0.3}, True),
        (np.hstack([TINY * 1e6, TINY]), np.hstack([TINY * 1e6, TINY * 0.3]), True),
        (TINY, TINY * np.float32(1 + 1e-6), False),
        (TINY * 1e5, TINY * 1e5 + np.float32(2e-6), False),
    ],
)
def test_an_error_that_only_the_default_atol_hides_makes_a_match_weak(
    compared, one, other, is_weak
):
    comparison, actual = compared(one, other)
    assert comparison.matches
    assert bool(reference.faintness(comparison, actual, Tolerance())) == is_weak


def test_an_atol_that_the_user_chose_is_taken_at_its_word(compared):
    comparison, actual = compared(TINY, TINY * 0.3, chosen := Tolerance(atol=1e-4))
    assert reference.faintness(comparison, actual, chosen) is None
