"""The rule for rounding, on a float32 product that is summed in two orders."""

import numpy as np
import pytest

from crossload.comparison import noise
from crossload.comparison.compare import compare
from crossload.core.matrix import Tolerance
from crossload.core.tensors import open_file
from crossload_plugins.sklearn.worker import nudging as estimators
from crossload_worker.sdk.hooks import Unsupported
from crossload_worker.sdk.nudging import Mover

DEFAULT = Tolerance()


def multiply(x, weights):
    total = np.zeros((len(x), weights.shape[1]), "float32")
    for column, row in zip(x.T, weights, strict=True):
        total += column[:, None] * row
    return total


def make_runs(rows=200, width=20, row_scale=1.0, column_scale=1.0):
    """The expected outputs, the same but for rounding, and those with nudged weights."""
    random = np.random.RandomState(0)
    x = (random.normal(size=(rows, 64)) * 100 * row_scale).astype("float32")
    weights = (random.normal(size=(64, width)) * column_scale).astype("float32")
    nudged = [multiply(x, Mover(seed)(weights)) for seed in range(noise.RUNS)]
    return multiply(x, weights), multiply(x[:, ::-1], weights[::-1]), nudged


@pytest.fixture
def weigh(tmp_path):
    def store(side, values):
        np.savez(tmp_path / side, **(values if isinstance(values, dict) else {"y": values}))
        return open_file(tmp_path / f"{side}.npz")

    def weigh(expected, actual, nudged, tolerance=DEFAULT):
        """None where no floor would be measured."""
        plain = store("expected", expected)
        comparison = compare(plain, store("actual", actual), tolerance)
        assert not comparison.matches
        if not noise.may_be_rounding(comparison, tolerance):
            return None
        return noise.weigh(comparison, plain, [store(str(n), run) for n, run in enumerate(nudged)])

    return weigh


@pytest.mark.parametrize(("rows", "width"), [(200, 20), (20_000, 1), (5_000, 2), (2, 70_000)])
def test_another_order_of_summing_is_rounding(weigh, rows, width):
    scales = np.random.RandomState(1).lognormal(sigma=0.5, size=(rows, 1))
    found = weigh(*make_runs(rows, width, scales))
    assert found.passes, found
    assert found.said.startswith(f"rounding: the error in y is {found.ratio:.1f} times")


@pytest.mark.parametrize("place", [np.s_[-1], np.s_[-1, -1], np.s_[:, 3]], ids=str)
def test_one_changed_row_value_or_column_is_not(weigh, place):
    expected, actual, nudged = make_runs(rows=4_000)
    actual[place] += 0.05
    found = weigh(expected, actual, nudged)
    assert (found.passes, found.ratio > 8) == (False, True)


def test_a_small_row_or_column_cannot_hide_among_large_ones(weigh):
    for scales, place in [
        ({"row_scale": np.r_[1e-4, np.ones(199)][:, None]}, np.s_[0]),
        ({"column_scale": np.r_[1e-4, np.ones(19)]}, np.s_[:, 0]),
    ]:
        expected, actual, nudged = make_runs(**scales)
        actual[place] += abs(nudged[0] - expected).max() / 2
        assert not weigh(expected, actual, nudged).passes


def test_a_large_output_that_is_off_throughout_has_the_lower_limit(weigh):
    expected, _, nudged = make_runs(rows=2, width=2_000)
    found = weigh(expected, expected + 6 * (nudged[0] - expected), nudged)
    assert (found.passes, found.said[-12:]) == (False, "limit is 3.5")


def test_a_top_class_that_flips_is_a_change_but_not_in_an_embedding(weigh):
    expected, actual, nudged = make_runs()
    for run in (expected, *nudged):
        run[0, :2] = 5000, 5000.0005
    actual[0, :2] = 5000.0005, 5000
    assert "changes its class" in weigh(expected, actual, nudged).said
    expected, actual, *nudged = ({"embeddings": run} for run in (expected, actual, *nudged))
    assert weigh(expected, actual, nudged).passes


@pytest.mark.parametrize(("start", "passes"), [(0.4, True), (0.49999, False)])
def test_a_probability_must_stay_on_its_side_of_a_half(weigh, start, passes):
    expected = np.array([0.1, start, 0.9])
    assert weigh(expected, expected + 5e-5, [expected - 4e-5]).passes == passes


@pytest.mark.parametrize(
    "given", [{"rtol": 1e-7}, {"atol": 1e-6}, {"outside": 1e-9}, {"rtol": 0, "atol": 0}]
)
def test_the_users_tolerance_has_the_last_word(weigh, given):
    assert weigh(*make_runs(), Tolerance(**given)) is None
    assert weigh(*make_runs(), Tolerance(outputs={"y": Tolerance(**given)})) is None
    assert weigh(*make_runs(), Tolerance(outputs={"other": Tolerance(**given)})).passes


def test_what_cannot_be_rounding_costs_no_run(weigh):
    expected, actual, nudged = make_runs()
    changes = [actual[1:], actual.astype("float64"), actual * 1.1, {"z": actual}]
    changes += [np.where(actual == actual.max(), odd, actual) for odd in (np.nan, np.inf)]
    for changed in changes:
        assert weigh(expected, changed, nudged) is None
    assert weigh({"y": expected, "n": [10**6]}, {"y": actual, "n": [10**6 + 1]}, nudged) is None


def test_a_floor_that_is_zero_wide_or_broken_excuses_nothing(weigh):
    expected, actual, nudged = make_runs()
    for run in (expected, expected * 1.01, expected * np.nan, expected[1:], {"z": nudged[0]}):
        found = weigh(expected, actual, [run, run])
        assert (found.passes, found.ratio) == (False, None)


@pytest.mark.parametrize("mask", [-np.inf, np.nan, np.finfo("float32").min])
def test_masked_values_are_neither_an_error_nor_the_scale(weigh, mask):
    expected, actual, nudged = make_runs()
    wide = expected * 1.01
    for run in (expected, actual, wide, *nudged):
        run[:, 0] = mask
    assert weigh(expected, actual, nudged).passes
    assert not weigh(expected, actual, [wide]).passes


def test_an_output_that_passes_needs_no_floor(weigh):
    expected, actual, nudged = make_runs()
    sides = {"y": expected, "z": [1.0]}, {"y": actual, "z": [1.000001]}
    assert weigh(*sides, nudged).passes


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_weight_moves_to_a_neighbour_or_stays(dtype):
    weights = np.random.RandomState(0).normal(size=(30, 30)).astype(dtype).T
    moved = Mover(1)(weights)
    ways = [moved == np.nextafter(weights, to) for to in (weights - 9, weights, weights + 9)]
    assert np.any(ways, axis=0).all()
    assert min(way.mean() for way in ways) > 0.25
    assert (moved == Mover(1)(weights)).all()
    assert (moved != Mover(2)(weights)).any()


def test_bfloat16_moves_in_its_own_last_place():
    moved = Mover(1)(np.full(100, 1.5, "float32"), "bfloat16")
    assert set(moved) == {1.5 - 2**-7, 1.5, 1.5 + 2**-7}


def test_masks_counts_zeros_and_infinities_stay():
    kept = np.array([0, -0.0, np.inf, -np.inf, np.nan, np.finfo("float32").min] * 9, "float32")
    assert Mover(1)(np.r_[kept, np.float32(0.1)])[:-1].tobytes() == kept.tobytes()
    move = Mover(1)
    for values in (np.tril(np.ones((9, 9))), np.arange(50), np.ones(50, bool)):
        assert (move(values) == values).all()
    assert not move.has_moved


def test_a_tree_has_no_floor():
    tree = type("Tree", (), {})()
    tree.tree_ = object()
    with pytest.raises(Unsupported, match="tree"):
        estimators.nudge(tree, Mover(1))
