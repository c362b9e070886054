"""One visit to a worker: fill its folders, run the step, and read what happened."""

import re
import shutil
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from crossload.core.outcomes import Bundle, Evidence, Fault
from crossload.core.steps import Step
from crossload.core.tasks import Action, CacheRun, Convert, FindTouched, ListMembers, Resave
from crossload.core.verdicts import Verdict
from crossload.execution.collect import collect
from crossload.execution.copies import NO_SPACE, CopyPool, may_link_model
from crossload.execution.journal import Journal, read_journal
from crossload.execution.request import build_request
from crossload.execution.snapshot import Snapshot
from crossload.execution.worker_client import ExitInfo, Worker
from crossload.util.credentials import redact
from crossload.util.errors import EnvError
from crossload.util.printable import printable

_LOG_CHARACTERS = 16_000
_FULL_BYTES = 1 << 20
_LOADING = ("start", "import", "load")
_NO_JOURNAL = re.compile(r"^the step's journal cannot be written: .*", re.MULTILINE)
# A lost worker may be a lost daemon, SIGKILL a lack of memory, and SIGBUS a full disk.
_MACHINES_FAULT = (None, -signal.SIGKILL, -signal.SIGBUS)


@dataclass(frozen=True)
class Attempt:
    # For each step that it settled, a fault or a folder that is ready to publish.
    results: Mapping[Step, Fault | Path]
    imports: Mapping[str, str | None]
    log: str
    seconds: float
    evidence: Evidence = field(default_factory=Evidence)
    # The identity of the runtime that it ran in, and the versions that its worker reported.
    runtime: str = ""
    inventory: Mapping[str, object] = field(default_factory=dict)
    # By SIGKILL, as the kernel does when memory runs out.
    was_killed: bool = False


def attempt(
    steps: Sequence[Step],
    needs: Mapping[str, Bundle],
    snapshot: Snapshot,
    worker: Worker,
    copies: CopyPool,
) -> Attempt:
    """Run a read, a conversion, or the writes of one model in several formats.

    If saving one format kills the process, only that format is settled.
    """
    first = steps[0]
    mounts, view = worker.mounts, worker.view
    cwd = first.task.working_folder if isinstance(first.task, CacheRun) else "cwd"
    with ExitStack() as afterwards:
        afterwards.callback(worker.clear)
        snapshot.stage(mounts.inbox / "code", mounts.temporary / cwd, view.inbox / "code")
        for name, bundle in needs.items():
            if name != "outputs":  # No worker ever sees the reference.
                may_link = name == "model" and may_link_model(first)
                target = mounts.inbox / name
                afterwards.enter_context(copies.borrow(bundle, first.needs[name], target, may_link))
        if first.is_empty_folder_check:
            (mounts.inbox / "model").mkdir()
        request = build_request(steps, needs, snapshot, worker, view.temporary / cwd)
        started = time.monotonic()
        exit_info = worker.run(request, first.case.timeout)
        seconds = time.monotonic() - started
        journal = read_journal(mounts.outbox / "journal")
        _refuse_if_full(worker.folder, journal)
        faults = _faults(steps, journal, exit_info)
        results: dict[Step, Fault | Path] = dict(faults)
        if journal.done and exit_info.status == 0:
            results |= {step: collect(step, needs, worker) for step in steps if step not in faults}
    elsewhere = () if worker.is_contained else journal.files
    imports = snapshot.fingerprints([*map(snapshot.staged_name, journal.imports), *elsewhere])
    evidence = journal.evidence(exit_info.log, worker.access.gpu)
    log = redact(exit_info.log)[-_LOG_CHARACTERS:]
    was_killed = exit_info.status == -signal.SIGKILL
    return Attempt(
        results, imports, log, seconds, evidence, inventory=worker.inventory, was_killed=was_killed
    )


def label(steps: Sequence[Step]) -> str:
    first = steps[0]
    if first.action is Action.WRITE:
        verb = "run" if first.case.model else "write"
        return f"{verb} {first.case.name} in {first.environment.name}"
    if isinstance(first.task, FindTouched):
        return f"see what could affect {first.address}"
    return f"{'run' if isinstance(first.task, CacheRun) else first.action} {first.address}"


def _refuse_if_full(folder: Path, journal: Journal) -> None:
    """Some frameworks cut a file short and say nothing, and an artifact is kept for ever."""
    said = any(NO_SPACE.search(raised.message) for raised in journal.errors.values())
    if said or shutil.disk_usage(folder).free < _FULL_BYTES:
        raise EnvError("the disk is full. Free some, as with `crossload clean`, and run it again.")


def _faults(steps: Sequence[Step], journal: Journal, exit_info: ExitInfo) -> dict[Step, Fault]:
    writing = steps[0].action is Action.WRITE
    if journal.unfit:
        return _unfit(steps, journal.unfit)
    no_journal = None if journal.done else _NO_JOURNAL.search(exit_info.log)
    if no_journal and journal.phase == "start":  # None of the user's code has run.
        return _unfit(steps, printable(no_journal[0]))
    found = {}
    for phase, raised in journal.errors.items():
        if writing:
            verdict = Verdict.WRITE_ERROR
            start = f"{phase} raised "
        elif steps[0].action is Action.CONVERT:
            verdict = Verdict.CONVERT_ERROR
            start = f"{_name(steps[0])}: {phase} raised "
        else:
            verdict = Verdict.LOAD_ERROR if phase in _LOADING else Verdict.INFER_ERROR
            start = ""
        found[phase] = Fault(
            verdict, start + raised.message, raised.transient, start + raised.quotable, phase
        )
    if not journal.done or exit_info.status != 0:
        verdict = Verdict.TIMEOUT if exit_info.timed_out else Verdict.CRASH
        verdict = Verdict.WRITE_ERROR if writing else verdict
        message = f"{_death(exit_info, steps[0].case.timeout)} during {journal.phase}"
        message += f": {printable(no_journal[0])}" if no_journal else ""
        message = f"{_name(steps[0])}: {message}" if steps[0].action is Action.CONVERT else message
        transient = not exit_info.timed_out and exit_info.status in _MACHINES_FAULT
        found[journal.phase] = Fault(verdict, message, transient)
    saves = {f"save {step.format}": step for step in steps}
    if common := [fault for phase, fault in found.items() if phase not in saves]:
        return {step: found.get(phase, common[0]) for phase, step in saves.items()}
    runs_a_model = not isinstance(steps[0].task, Convert | Resave | ListMembers | FindTouched)
    if steps[0].settings and runs_a_model and not journal.as_asked:
        return _unfit(steps, "nothing shows that the model was run with its settings.")
    return {saves[phase]: fault for phase, fault in found.items()}


def _unfit(steps: Sequence[Step], why: str) -> dict[Step, Fault]:
    """The model did not run where or how it was asked to, so its numbers say nothing."""
    fault = Fault(Verdict.ENV_ERROR, f"{steps[0].environment.name}: {why}", transient=True)
    return dict.fromkeys(steps, fault)


def _name(step: Step) -> str:
    assert isinstance(step.task, Convert | Resave)
    return f"{step.format} to {step.task.to}, in {step.environment.name}"


def _death(exit_info: ExitInfo, timeout: float) -> str:
    if exit_info.timed_out:
        return f"the process overran its {timeout:g} s"
    if exit_info.status is None:
        return "the worker died"
    if exit_info.status >= 0:
        return f"the process exited with status {exit_info.status}"
    if exit_info.status == -signal.SIGKILL and exit_info.out_of_memory:
        return "the process ran out of memory and was killed"
    names = {member.value: member.name for member in signal.Signals}
    return (
        f"the process was killed by {names.get(-exit_info.status, f'signal {-exit_info.status}')}"
    )
