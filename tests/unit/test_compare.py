import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from crossload.comparison import reference
from crossload.comparison.compare import compare
from crossload.comparison.describe import describe
from crossload.core.matrix import Tolerance
from crossload.core.tensors import CHUNK, open_file

NAN, INF = math.nan, math.inf
DEFAULT = Tolerance()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")

    def store(side, values):
        np.savez(folder / side, **(values if isinstance(values, dict) else {"y": values}))
        return open_file(folder / f"{side}.npz")

    return store


@pytest.fixture(scope="module")
def check(stored):
    return lambda a, b, tolerance=DEFAULT: compare(stored("a", a), stored("b", b), tolerance)


@pytest.mark.parametrize(
    ("expected", "actual", "matches"),
    [
        (1.0, 1.0 + 1.9e-5, True),
        (1.0, 1.0 + 2.1e-5, False),
        (0.0, -0.0, True),
        (1.0, -1.0, False),
        (NAN, NAN, True),
        (NAN, 1.0, False),
        (1.0, NAN, False),
        (INF, INF, True),
        (INF, -INF, False),
        (INF, 1e308, False),
        (1e308, INF, False),
        (INF, NAN, False),
        (1.7e308, -1.7e308, False),
        (complex(1, NAN), complex(1, NAN), True),
        (complex(1, NAN), complex(2, NAN), False),
        (1 + 1j, 1 - 1j, False),
        (2**63 - 1, 2**63 - 2, False),
        (True, False, False),
        ("cat", "cat", True),
        ("cat", "cats", False),
        (np.datetime64("NaT", "s"), np.datetime64("NaT", "s"), True),
        (np.datetime64("NaT", "s"), np.datetime64(0, "s"), False),
    ],
)
def test_one_value(check, expected, actual, matches):
    assert check(np.array([expected]), np.array([actual])).matches is matches


def test_the_allowance_scales_with_the_expected_value_and_not_the_actual(check):
    loose = Tolerance(rtol=1, atol=0)
    assert check([10.0], [1.0], loose).matches
    assert not check([1.0], [10.0], loose).matches


def test_integers_are_exact_whatever_the_tolerance(check):
    comparison = check(np.array([-(2**63)]), np.array([2**63 - 1]), Tolerance(1e9, 1e30))
    assert not comparison.matches
    assert comparison.max_abs == 2.0**64


def test_string_width_and_byte_order_and_layout_do_not_count(check):
    values = np.arange(6.0).reshape(2, 3)
    assert check(np.array(["a"], "U1"), np.array(["a"], "U9")).matches
    assert check(values, np.asfortranarray(values).astype(">f8")).matches
    assert not check(values, values.reshape(3, 2).T).matches


def test_names_are_never_paired_by_position(check):
    assert check({"a": [1.0], "b": [2.0]}, {"b": [2.0], "a": [1.0]}).matches
    comparison = check({"a": [1.0], "b": [2.0]}, {"a": [1.0], "c": [2.0]})
    assert not comparison.matches
    assert describe(comparison) == "missing output: b\nunexpected output: c"


def test_shapes_are_not_broadcast_and_dtypes_not_cast(check):
    assert describe(check(np.ones(3), np.ones((3, 1)))) == (
        "y has another shape: expected float64 (3,), got float64 (3, 1)"
    )
    assert describe(check(np.ones(3, "f4"), np.ones(3))) == (
        "y has another dtype: expected float32 (3,), got float64 (3,)"
    )


def test_comparing_nothing_is_no_match(check):
    assert not check({}, {}).matches
    assert not check(np.ones(0), np.ones(0)).matches


def test_the_default_follows_the_dtype_and_the_user_overrides_it(check):
    one, other = np.array([1], "f2"), np.array([1.001], "f2")
    assert check(one, other).matches
    assert not check(one.astype("f4"), other.astype("f4")).matches
    assert not check(one, other, Tolerance(rtol=0, atol=0)).matches


def test_an_outputs_own_tolerance_holds_for_it_alone(check):
    tolerance = Tolerance(outputs={"a": Tolerance(atol=0.2)})
    comparison = check({"a": [1.0], "b": [1.0]}, {"a": [1.1], "b": [1.1]}, tolerance)
    assert [values.outside for values in comparison.values] == [0, 1]


def test_a_mismatch_gives_count_place_values_and_remedy(check):
    expected = np.full((16, 10), 0.912, "f4")
    actual = expected.copy()
    actual[7, 2], actual[0, 0], actual[15, 9] = 0.502, 0.9, 0.8
    assert describe(check(expected, actual)).splitlines() == [
        "y, float32 (16, 10): 3 of 160 values out of tolerance",
        "worst at [7, 2]: expected 0.912, got 0.502 (allowed 1.9e-05)",
    ]


def test_a_tolerance_is_suggested_only_where_it_is_a_sane_one(check):
    assert "would pass at atol 0.002, or at rtol 0.0023" in describe(
        check([0.9, 0.1], [0.902, 0.1])
    )
    assert describe(check([0.9, 0.001], [0.9, 0.003])).endswith("would pass at atol 0.002")
    assert "would pass" not in describe(check([1.0, 0.0], [0.0, 1.0]))


def test_the_worst_value_is_sought_among_those_that_fail_and_in_every_chunk(check):
    expected = np.ones((3, CHUNK))
    expected[0, 0] = 1e6
    actual = expected.copy()
    actual[0, 0] += 5
    actual[1, 3] += 0.1
    actual[2, 9] += 0.2
    (values,) = check(expected, actual).values
    assert (values.outside, values.worst.index, values.max_abs) == (2, (2, 9), 5)


def test_a_tiny_mismatch_says_so_and_a_large_one_does_not(check):
    assert "set tolerance: {outputs: {y: {atol: 0.0013}}}" in describe(
        check([5000.0, 0.0], [5000.0, 0.00123])
    )
    assert "tiny" not in describe(check([5000.0, 0.0], [5000.0, 40.0]))
    assert "no tolerance would pass" in describe(check([1.0, 2.0], [1.5, NAN]))


@st.composite
def float_pairs(draw):
    dtype = draw(st.sampled_from(["f2", "f4", "f8", ">f4"]))
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=3, max_side=3))
    return draw(arrays.arrays(dtype, shape)), draw(arrays.arrays(dtype, shape))


@given(pair=float_pairs())
def test_the_tolerance_that_is_suggested_passes_and_is_nearly_the_least(check, pair):
    comparison = check(*pair, Tolerance(1e-5, 1e-5))
    if found := re.search(r"would pass at atol ([^,\s]+)", describe(comparison)):
        assert check(*pair, Tolerance(1e-5, float(found[1]))).matches
        assert not check(*pair, Tolerance(1e-5, float(found[1]) * 0.89)).matches


@pytest.mark.parametrize(
    ("outputs", "defect"),
    [
        ({}, "no elements"),
        ({"y": np.ones((0, 3))}, "no elements"),
        ({"y": [NAN, NAN]}, "only NaN"),
        ({"label": [0, 0], "probabilities": [NAN, NAN]}, "probabilities is only NaN"),
        ({"y": [NAN, 1.0]}, None),
        ({"boxes": np.ones((0, 4)), "scores": [0.3]}, None),
    ],
)
def test_defective_references(stored, outputs, defect):
    found = reference.defect(stored("a", outputs))
    assert found is None if defect is None else defect in found


@pytest.mark.parametrize(
    ("outputs", "weakness"),
    [
        ({"y": [0.25, 0.25, 0.25]}, "y is constant"),
        ({"y": [[0.2, 0.8], [0.2, 0.8]]}, "y is constant"),
        ({"y": [3, 3]}, "y is constant"),
        ({"y": [1e-7, -3e-6]}, "y is within tolerance of zero"),
        ({"y": [[1e-9, 1.0], [1.0, 0.0]], "label": [1, 0]}, "y is saturated at 0 and 1"),
        ({"y": [[0.2, 0.8]]}, None),
        ({"y": [[0.2, 0.8], [0.3, 0.7]]}, None),
        ({"loss": 0.37}, None),
        ({"label": [0, 1, 1]}, None),
        ({"mask": [1.0, 1.0], "y": [0.1, 0.7]}, None),
        ({"y": np.append(np.ones(CHUNK * 2), 0.5)}, None),
    ],
)
def test_weak_references(stored, outputs, weakness):
    assert reference.weakness(stored("a", outputs), DEFAULT) == (
        weakness and f"in the reference, {weakness}"
    )
