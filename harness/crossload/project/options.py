"""What the command line says: which cells are meant, and how their steps are run."""

from dataclasses import dataclass, field
from pathlib import Path

from crossload.execution.scheduler import Reuse
from crossload.planning.plan import Selection
from crossload.runtimes.gpus import Gpus


@dataclass(frozen=True)
class ProjectOptions:
    file: Path = Path("matrix.yaml")
    artifacts: Path | None = None
    reports: Path | None = None
    selection: Selection = field(default_factory=Selection)
    store: str | None = None
    publish: bool = False
    locked: bool = False
    upgrade: bool = False
    # The one to lock for, if it is not this machine's.
    platform: str | None = None
    # Makes the plan's hash that of one build, such as tonight's.
    run_id: str = ""
    # Let reports quote the inputs of the rows that changed most.
    show_rows: bool = False
    # Measure what each model costs on both sides, and fail where latency grows by over this factor.
    costs: bool = False
    max_slowdown: float | None = None

    @property
    def artifacts_folder(self) -> Path:
        return (self.artifacts or self.file.parent / "artifacts").absolute()

    @property
    def reports_folder(self) -> Path:
        return self.reports or self.artifacts_folder / "reports"


@dataclass(frozen=True)
class RunOptions:
    runtime: str = "auto"
    jobs: int = 1
    fresh: bool = False
    gpus: Gpus = field(default_factory=Gpus)
    registry: str | None = None
    scheduler: str | None = None

    @property
    def reads(self) -> Reuse:
        return Reuse.NONE if self.fresh else Reuse.HERE
