"""Holds the comparator to exact arithmetic, over every dtype and layout."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from crossload.comparison.compare import compare
from crossload.core.matrix import Tolerance
from crossload.core.tensors import open_file

DTYPES = [
    *(kind + size for kind in "iu" for size in "1248"),
    *("?", "f2", "f4", "f8", "g", "c8", "c16", "U3", "S3", "M8[ns]", "m8[s]"),
]
SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
TOLERANCES = [(0.0137, 0.00173), (0, 0), (1.37e-5, 0), (0, 1.73e-42), (1.37e39, 0), (1.37e-44, 0)]
# The comparator works in float64, so a value that is this near its limit can fall either way.
HAIR = Fraction(1, 10**14)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")

    def compared(expected, actual, rtol, atol):
        np.savez(folder / "a.npz", y=expected)
        np.savez(folder / "b.npz", y=actual)
        return compare(*(open_file(folder / f"{n}.npz") for n in "ab"), Tolerance(rtol, atol))

    return compared


def extremes(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return [limits.min, limits.min + 1, 0, limits.max - 1, limits.max]
    if dtype.kind in "fc":
        limits = np.finfo(dtype)
        return [math.nan, math.inf, -math.inf, 0.0, -0.0, limits.max, limits.smallest_subnormal]
    return [dtype.type("NaT", np.datetime_data(dtype))] if dtype.kind in "Mm" else []


@st.composite
def pairs(draw, dtype):
    """The second is the first with some values replaced, and each has a layout of its own."""
    plain = arrays.from_dtype(np.dtype("f8") if dtype == "g" else dtype)
    values = plain | st.sampled_from(extremes(dtype)) if extremes(dtype) else plain
    shape, size = (shape := draw(SHAPES)), math.prod(shape)
    first, other = (
        np.array(draw(st.lists(values, min_size=size, max_size=size)), dtype).reshape(shape)
        for _ in range(2)
    )
    second = np.where(draw(arrays.arrays(bool, shape)), first, other)
    if dtype.kind in "fc":
        with np.errstate(all="ignore"):
            second *= draw(st.sampled_from([1, 1 + 1e-6, 1.0136, 1.0138]))
    orders = st.tuples(st.sampled_from("<>").map(dtype.newbyteorder), st.sampled_from("CF"))
    return [side.astype(*draw(orders)) for side in (first, second)]


def is_outside(expected, actual, rtol, atol, slack):
    if expected.dtype.kind not in "fc":
        return expected.tolist() != actual.tolist()
    parts = [expected.real, expected.imag, actual.real, actual.imag]
    if not np.isfinite(parts).all():
        return not all(a == b or (a != a and b != b) for a, b in (parts[::2], parts[1::2]))
    a, b, c, d = (Fraction(*part.as_integer_ratio()) for part in parts)
    # Squared, to do without roots: error > atol + rtol * size.
    error, size = ((a - c) ** 2 + (b - d) ** 2) * slack, Fraction(rtol) ** 2 * (a**2 + b**2)
    rest = error - Fraction(atol) ** 2 - size
    return rest > 0 and rest**2 > 4 * Fraction(atol) ** 2 * size


@pytest.mark.parametrize("dtype", list(map(np.dtype, DTYPES)), ids=str)
@settings(max_examples=60)
@given(data=st.data(), tolerance=st.sampled_from(TOLERANCES))
def test_the_count_of_values_outside(compared, dtype, data, tolerance):
    expected, actual = data.draw(pairs(dtype))
    values = list(zip(expected.ravel(), actual.ravel(), strict=True))
    least, most = (
        sum(is_outside(*pair, *tolerance, slack) for pair in values)
        for slack in (1 - HAIR, 1 + HAIR)
    )
    comparison = compared(expected, actual, *tolerance)
    assert least <= comparison.values[0].outside <= most
    assert comparison.matches == (bool(values) and not comparison.values[0].outside)


@given(
    expected=st.floats(width=32, allow_nan=False, allow_infinity=False),
    tolerance=st.sampled_from(TOLERANCES),
)
def test_each_float32_around_its_limit(compared, expected, tolerance):
    with np.errstate(all="ignore"):
        limit = np.float32(expected + tolerance[1] + tolerance[0] * abs(expected))
        around = [np.nextafter(limit, -np.inf), limit, np.nextafter(limit, np.inf)]
    for actual in around:
        pair = np.float32(expected), actual
        outside = [is_outside(*pair, *tolerance, slack) for slack in (1 - HAIR, 1 + HAIR)]
        assert (not compared(*pair, *tolerance).matches) in outside
