import time

import pytest

from crossload.execution.pace import Pace


@pytest.fixture
def clock(monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_before_any_step_has_ended_two_waiting_are_enough():
    assert [Pace(5.0).needs_help(waiting, 1) for waiting in (1, 2)] == [False, True]


@pytest.mark.parametrize(
    ("waiting", "workers", "is_worth_it"), [(10, 1, False), (30, 1, True), (30, 2, False)]
)
def test_a_worker_is_added_only_if_steps_would_outlast_its_start(
    clock, waiting, workers, is_worth_it
):
    pace = Pace(start_seconds=1.0)
    pace.note_step(0.05)
    assert pace.needs_help(waiting, workers) == is_worth_it


def test_one_long_step_does_not_hold_up_the_queue(clock):
    pace = Pace(start_seconds=1.0)
    pace.note_step(0.05)
    clock[0] += 2
    assert pace.needs_help(2, 1)
