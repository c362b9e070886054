"""A slowdown is told from a busy machine."""

import pytest

from crossload.core.costs import Costs, Samples

UNUSED = Samples([1.0], [1.0])


@pytest.mark.parametrize(
    ("writer", "reader", "slowdown"),
    [
        ([1, 1, 1, 1, 1], [2, 2, 2, 2, 2], 2),
        ([1, 1, 1, 1, 1], [3, 3, 1, 3, 3], 1),  # Most of the reader's rounds were disturbed.
        ([1, 3, 3, 3, 3], [3, 3, 3, 3, 3], 1),  # The machine grew busy after the first step.
        ([1, 4, 1, 1, 2], [2, 2, 9, 2, 4], 2),
    ],
)
def test_slowdown(writer, reader, slowdown):
    assert Costs(UNUSED, Samples(writer, reader), UNUSED).slowdown == slowdown
