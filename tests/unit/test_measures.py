"""The measures for a lossy conversion, each against a plain reference or a worked example."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from crossload.comparison import reference
from crossload.comparison.compare import compare
from crossload.comparison.describe import describe, leniency, measure
from crossload.core.matrix import Tolerance
from crossload.core.tensors import CHUNK, open_file

NAN = float("nan")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder, count = tmp_path_factory.mktemp("arrays"), iter(range(10**6))

    def stored(values):
        np.savez(path := folder / f"{next(count)}.npz", **values)
        return open_file(path)

    return stored


@pytest.fixture(scope="module")
def check(stored):
    def check(wanted, got, **settings):
        return compare(stored({"y": wanted}), stored({"y": got}), Tolerance(**settings))

    return check


@pytest.mark.parametrize(
    ("got", "k", "agrees"),
    [
        ([0.1, 9, 8, 0.2], 1, True),
        ([0.1, 8, 9, 0.2], 1, False),
        ([0.1, 8, 9, 0.2], 2, True),
        ([8.5, 9, 8, 0.2], 2, False),
        ([1.0, 1, 1, 1], 1, False),
        ([0.1, 9, 9, 0.2], 1, False),
        ([0.1, NAN, 0.3, 0.2], 1, False),
    ],
)
def test_top_k(check, got, k, agrees):
    assert check([[0.0, 0.6, 0.3, 0.1]], [got], top_k=k).matches is agrees


@pytest.mark.parametrize(
    ("got", "agrees"), [([2.0, 1, 0], True), ([1.0, 2, 0], True), ([1.0, 0, 2], False)]
)
def test_a_tie_in_the_reference_may_fall_either_way(check, got, agrees):
    assert check([1.0, 1, 0], got, top_k=1).matches is agrees


ROWS = arrays("float32", (3, 5), elements=st.floats(-9, 9, width=32), unique=True)


@given(ROWS, ROWS, st.integers(1, 4))
def test_row_measures_are_the_plain_ones(check, wanted, got, k):
    (values,) = check(wanted, got, top_k=k, cosine=0.5).values
    pairs = list(zip(wanted.astype(float), got.astype(float), strict=True))
    differing = sum(set(a.argsort()[-k:]) != set(b.argsort()[-k:]) for a, b in pairs)
    lowest = min(a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs)
    top, cosine = values.agreements
    assert (top.failed, cosine.lowest) == (differing, pytest.approx(lowest))


@pytest.mark.parametrize("got", [[0.0, 0], [NAN, 4], [np.inf, 4], [-3.0, -4], [4.0, 3]])
def test_what_has_no_likeness_fails_the_cosine(check, got):
    assert not check([[3.0, 4]], [got], cosine=0.99).matches


def test_one_bad_row_is_found_among_many(check):
    wanted = np.random.RandomState(0).normal(size=(CHUNK // 2, 7))
    got = wanted * 1.5
    got[-2] *= -1
    assert describe(check(wanted, got, cosine=0.99, top_k=1)) == (
        "y: top-1 agreement in 32767 of 32768 rows (first fails at [32766]), "
        "cosine similarity of at least 0.99 in 32767 of 32768 rows (lowest -1.0 at [32766])"
    )
    assert check(wanted, got, cosine=0.99, outside=0.001).matches


def test_a_column_of_single_values_is_one_vector(check):
    assert not check([[1.0], [9.0]], [[9.0], [1.0]], cosine=0.9).matches


@pytest.mark.parametrize(("wrong", "matches"), [(10, True), (11, False)])
def test_a_share_outside(check, wrong, matches):
    got = np.arange(100)
    got[:wrong] += 1
    comparison = check(np.arange(100), got, outside=0.1)
    assert comparison.matches is matches
    assert measure(comparison.values[0]) == "exact, in all but 10% of values"


def test_shapes_only_is_still_shapes_and_is_weak(check, stored):
    comparison = check([1.0, 2], [5.0, 5], shape_only=True)
    assert (comparison.matches, leniency(comparison)) == (True, ["y: shape and dtype only"])
    assert not check([1.0, 2], [[1.0, 2]], shape_only=True).matches
    tolerance = Tolerance(shape_only=True)
    assert reference.weakness(stored({"y": [1.0, 2]}), tolerance) == "only shapes are compared"


def test_a_cases_measure_leaves_labels_exact_and_yields_to_an_outputs_own(stored):
    wanted = stored({"labels": [1, 2], "a": [1.0, 2], "b": [1.0, 2]})
    got = stored({"labels": [2, 4], "a": [2.0, 4], "b": [2.0, 4]})
    tolerance = Tolerance(cosine=0.99, outputs={"b": Tolerance(atol=0.1)})
    assert [v.passes for v in compare(wanted, got, tolerance).values] == [False, True, False]


def test_a_top_k_that_anything_passes_is_refused(stored):
    assert "has only 3" in reference.unmeasurable(stored({"y": np.eye(3)}), Tolerance(top_k=3))


def test_a_cosine_of_one_value_is_refused(stored):
    tolerance = Tolerance(cosine=0.99)
    assert "only the sign" in reference.unmeasurable(stored({"y": [[2.0]]}), tolerance)
    assert reference.unmeasurable(stored({"y": [2.0, 1.0]}), tolerance) is None


def test_the_loosest_default_wins(check):
    least = (1e-3, 1e-5)
    assert check([1.0], [1.0009], floor=least).matches
    assert not check([1.0], [1.0009], floor=least, rtol=1e-6).matches
    assert check(*np.float16([[0], [0.0009]]), floor=least).matches
