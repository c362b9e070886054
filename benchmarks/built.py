"""The default matrix's environments, as a baseline needs to know them."""

from crossload.environments.install import LockedEnvironment
from crossload.project.options import ProjectOptions
from crossload.project.project import load_project
from timing import ROOT


def locked(*names: str) -> list[LockedEnvironment]:
    project = load_project(ProjectOptions(ROOT / "matrix.yaml"))
    wanted = [e for e in project.matrix.environments if e.name in names]
    return [LockedEnvironment(e, lock, ROOT) for e in wanted if (lock := project.locks.current(e))]
