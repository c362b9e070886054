"""The batches that a writer makes up, and how a row is made simpler."""

import numpy as np
import pytest

from crossload.project.probe_rows import Rows, simplify
from crossload_worker.base import scope
from crossload_worker.base.journal import Journal
from crossload_worker.sdk import arrays
from crossload_worker.sdk.signatures import Input, Runner
from crossload_worker.steps.probing import Probes


@pytest.fixture
def probes(tmp_path, monkeypatch):
    for name in ("ran", "left_out", "weaknesses", "_coverage"):
        monkeypatch.setattr(scope, name, [])
    return Probes(str(tmp_path), Journal(str(tmp_path / "journal")), 0)


def echo(batch):
    return arrays.flatten(batch)


def refuse_negatives(batch):
    if (batch["x"] < 0).any():
        raise ValueError("negative")
    return echo(batch)


def shapes(probes, signature, given):
    outputs = probes.make_further(Runner(echo, signature), given, echo, None, {})
    return {name: array.values.shape for name, array in outputs.items()}


def test_only_the_refused_rows_are_dropped(probes):
    values = np.arange(1000.0)
    values[[3, 500, 999]] = -1
    batch = probes.make_main(Runner(echo, probes=lambda *_: {"x": values}), refuse_negatives)
    assert batch["x"].tolist() == values[values >= 0].tolist()
    assert scope.left_out == ["3 of the 1000 rows of probes, which the writer refuses"]


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda *_: 1 / 0, "could not be made"),
        (lambda *_: {"x": -np.ones(5000)}, "refuses"),
        (lambda *_: {"x": np.full(3, np.nan)}, "only NaN"),
    ],
)
def test_probes_that_are_no_use_give_way(probes, make, why):
    assert probes.make_main(Runner(echo, probes=make), refuse_negatives) is None
    assert why in scope.left_out[0]


def test_a_failure_to_count_coverage_is_only_noted(probes):
    assert not probes.note_coverage(Runner(echo, coverage=lambda _: 1 / 0), dict)
    assert "ZeroDivisionError" in scope.left_out[0]


def test_only_free_dimensions_vary(probes):
    given = {"x": np.ones((4, 16, 8))}
    assert shapes(probes, [Input("x", (4, 16, 8))], given) == {}
    assert shapes(probes, [Input("x", (None, None, 8))], given) == {
        "probes-one-row.x": (1, 16, 8),
        "probes-odd-batch.x": (3, 16, 8),
        "probes-shorter.x": (1, 9, 8),
        "probes-longer.x": (1, 25, 8),
    }


def test_a_reader_replays_what_the_writer_stored(probes, tmp_path):
    runner = Runner(echo, [Input("x", (None, 2))])
    written = probes.make_further(runner, {"x": np.eye(2)}, echo, None, {})
    probes.save(str(tmp_path))
    read = Probes(str(tmp_path), Journal(str(tmp_path / "journal")), 0).replay(echo)
    assert list(read) == list(written) == ["probes-one-row.x", "probes-odd-batch.x"]
    assert all(np.array_equal(read[name].values, written[name].values) for name in read)


def test_the_simplest_row_keeps_only_what_matters():
    values = np.random.RandomState(0).uniform(1, 9, (1, 30))
    values[0, 7] = np.nan
    row = Rows({"x": values}, is_table=False)
    for _ in range(2):
        if candidates := simplify(row):
            x = candidates.arrays["x"]
            failing = np.flatnonzero(np.isnan(x[:, 7]) & (x[:, 20] > 0.5))
            row = candidates.take(failing[:1]) if failing.size else row
    assert np.flatnonzero(row.arrays["x"]).tolist() == [7, 20]
