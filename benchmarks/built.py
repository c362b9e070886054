"""The default matrix's environments, as a baseline needs to know them."""

from crossload.environments.install import Locked
from crossload.project.options import Options
from crossload.project.project import Project
from timing import ROOT


def locked(*names: str) -> list[Locked]:
    project = Project(Options(ROOT / "matrix.yaml"))
    wanted = [e for e in project.matrix.environments if e.name in names]
    return [Locked(e, lock, ROOT) for e in wanted if (lock := project.locks.current(e))]
