"""What the command line says about a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from crossload.execution.scheduler import Reuse
from crossload.planning.plan import Selection
from crossload.runtimes.gpus import Gpus


@dataclass(frozen=True)
class Options:
    file: Path = Path("matrix.yaml")
    artifacts: Path | None = None
    runtime: str = "auto"
    jobs: int = 1
    fresh: bool = False
    locked: bool = False
    upgrade: bool = False
    json: bool = False
    update_expected: bool = False
    perf: Path | None = None
    # Take the locks that were lately made for the same requests in other folders.
    shared_locks: bool = False
    selection: Selection = field(default_factory=Selection)
    gpus: Gpus = field(default_factory=Gpus)
    store: str | None = None
    publish: bool = False
    # False for a stage that reads nothing, and so need not ask the store for its writers.
    with_stored: bool = True
    # False for a command that runs no model, and so need not download one.
    with_downloads: bool = True
    # The one to lock for, if it is not this machine's.
    platform: str | None = None
    registry: str | None = None
    push: bool = False
    scheduler: str | None = None
    # Makes the plan's hash that of one build, such as tonight's.
    run_id: str = ""
    reports: Path | None = None
    split: str | None = None
    # The folders of the jobs whose results are merged.
    merged: Sequence[Path] = ()

    @property
    def reads(self) -> Reuse:
        return Reuse.NONE if self.fresh else Reuse.HERE

    @property
    def artifacts_folder(self) -> Path:
        return (self.artifacts or self.file.parent / "artifacts").absolute()

    @property
    def reports_folder(self) -> Path:
        return self.reports or self.artifacts_folder / "reports"
