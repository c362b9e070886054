"""Rows made for trees, held against a plain walk of the same trees."""

import numpy as np
import pytest

from crossload_worker.base import scope
from crossload_worker.sdk.trees.coverage import Coverage
from crossload_worker.sdk.trees.nodes import Ensemble, Split, flatten
from crossload_worker.sdk.trees.probes import Probes


def grow(rows, depth, random):
    """Nested splits with some of the rows in each leaf. A leaf is an object of its own."""
    feature = random.randint(rows.shape[1])
    values = np.unique(rows[:, feature].astype("float32"))
    if not depth or len(values) < 2:
        return object()
    at = random.randint(len(values) // 4, max(len(values) * 3 // 4, 1))
    threshold = (float(values[at]) + float(values[at + 1])) / 2
    left = rows[:, feature] <= threshold
    sides = (grow(rows[side], depth - 1, random) for side in (left, ~left))
    return Split(feature, threshold, *sides, bool(random.randint(2)))


def walk(node, row):
    while isinstance(node, Split):
        value = float(np.float32(row[node.feature]))
        left = value <= node.threshold if node.members is None else value in node.members
        node = node.left if (node.missing_left if np.isnan(value) else left) else node.right
    return node


def count_leaves(node):
    return count_leaves(node.left) + count_leaves(node.right) if isinstance(node, Split) else 1


def coverage_of(roots, front=lambda rows: rows, **settings):
    trees = [flatten(root, lambda n: n if isinstance(n, Split) else None) for root in roots]
    return Coverage(lambda: [Ensemble(trees, lambda inputs: front(inputs["x"]), **settings)])


def probe(coverage, width, given=None, call=lambda inputs: None):
    probes = Probes(coverage, lambda random: {"x": random.uniform(size=(8, width))}, call)
    return probes(np.random.RandomState(0), given)["x"]


def stump(threshold, left=None, right=None, missing_left=False, members=None):
    return Split(0, threshold, left or object(), right or object(), missing_left, members)


def test_probes_reach_the_leaves_of_a_forest():
    random = np.random.RandomState(0)
    data = random.normal(size=(1000, 20)) * 10.0 ** random.randint(-3, 6, 20)
    coverage = coverage_of([grow(data, 8, random) for _ in range(15)])
    _, reached, total = coverage([{"x": probe(coverage, 20)}])
    assert total > 2000
    assert reached >= 0.95 * total


FRONTS = {
    "none": lambda rows: rows,
    "scaler": lambda rows: (rows - 5e4) / -2e4,
    "imputer": lambda rows: np.where(np.isnan(rows), 4e4, rows),
    "logarithm": np.log,
    "projection": lambda rows: rows @ np.array([[1, 2], [-1, 0.5], [3, 1]]),
    "ratio": lambda rows: np.column_stack([rows, rows[:, 0] / rows[:, 1]]),
}


@pytest.mark.parametrize("name", FRONTS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_probes_go_through_what_is_in_front(name):
    random, front = np.random.RandomState(1), FRONTS[name]
    roots = [grow(front(random.uniform(2e4, 9e4, (300, 3))), 5, random) for _ in range(5)]
    coverage = coverage_of(roots, front)
    rows = probe(coverage, 3)
    reached = {walk(root, row) for root in roots for row in front(rows)}
    total = sum(map(count_leaves, roots))
    assert coverage([{"x": rows}]) == ("leaves", len(reached), total)
    assert len(reached) >= 0.95 * total


def test_rows_lie_on_a_threshold_and_on_the_float32_each_side_of_it():
    near = np.float32(0.1)
    values = set(probe(coverage_of([stump(0.1)]), 1).ravel())
    assert {0.1, float(near), float(np.nextafter(near, np.float32(0)))} <= values


def test_each_category_an_unknown_one_and_a_missing_value():
    values = probe(coverage_of([stump(0, members=[1, 3])]), 1).ravel()
    assert set(values[~np.isnan(values)]) == {0, 1, 2, 3, 4}
    assert np.isnan(values).any()


def test_no_missing_value_where_the_model_refuses_them():
    def call(inputs):
        np.asarray_chkfinite(inputs["x"])

    assert np.isfinite(probe(coverage_of([stump(1)], takes_missing=False), 2, call=call)).all()


def test_rows_keep_the_dtype_of_the_users():
    coverage = coverage_of([stump(7.5, stump(2.5))])
    rows = probe(coverage, 1, {"x": np.zeros((2, 1), "int16")})
    assert rows.dtype == "int16"
    assert {2, 3, 7, 8} <= set(rows.ravel())


@pytest.mark.parametrize(
    ("root", "takes_missing", "total"),
    [
        (stump(1, stump(2)), True, 2),
        (stump(1, stump(2), missing_left=True), True, 3),
        (stump(1, stump(2), missing_left=True), False, 2),
        (stump(0, stump(0, members=[1, 2]), members=[1]), False, 2),
    ],
)
def test_a_leaf_that_no_row_can_reach_is_not_counted(root, takes_missing, total):
    coverage = coverage_of([root], takes_missing=takes_missing)
    assert coverage([{"x": np.ones((1, 1))}]) == ("leaves", 1, total)


def test_counting_changes_no_input_and_records_no_call():
    def front(rows):
        scope.called("a step in front")
        rows += 1
        return rows

    given = {"x": np.zeros((2, 1))}
    coverage_of([stump(1)], front)([given])
    assert not given["x"].any()
    assert "a step in front" not in scope.ran


def test_a_model_with_no_trees_has_no_coverage():
    assert Coverage(list)([{"x": np.ones((1, 1))}]) is None
