import tempfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from crossload import config
from crossload.core.sources import Model
from crossload.core.steps import UserFiles
from crossload.sources.supply import supply_all
from crossload.util.progress import Progress
from crossload_worker.base import scope
from crossload_worker.base.journal import Journal
from crossload_worker.steps.decoding import decoder as decoding


@pytest.fixture
def model_cases(project, monkeypatch):
    """Loads a matrix with one stanza, `a`, that has these settings."""
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CROSSLOAD_CACHE", str(project.root / "cache"))

    def model_cases(settings):
        environments = "environments: {e: {packages: numpy}}\ndefaults: {writers: e, readers: e}"
        file = project.write("matrix.yaml", f"{environments}\ncases:\n  a: {{{settings}}}\n")
        return config.load(file).cases

    return model_cases


@pytest.fixture
def decoder(project, model_cases):
    """What a writer has for a value of `inputs:`."""
    project.write("model.bin", "")

    def decoder(value, more=""):
        (case,) = model_cases(f"model: model.bin, inputs: {value}, {more}")
        case = replace(case, model=Model(*case.formats, Path())) if case.formats else case
        work = Path(tempfile.mkdtemp(dir=project.root))
        (bundle,) = supply_all([UserFiles(case, "inputs")], work, Progress())
        scope.left_out.clear()
        folder = str(bundle.folder / "inputs")
        made = decoding.Decoder(folder, Journal(str(work / "journal")), "the writer")
        made.folder = folder
        return made

    return decoder


@pytest.fixture
def reopen(project):
    """What a reader has, once that writer is done."""

    def reopen(writer):
        writer.save_choice(writer.folder)
        return decoding.Decoder(writer.folder, Journal(str(project.root / "journal")), "the reader")

    return reopen


@pytest.fixture
def without(monkeypatch):
    """Makes this an environment that lacks some modules."""

    def without(*names):
        monkeypatch.setattr(decoding, "find_spec", lambda n: None if n in names else find_spec(n))

    return without


@pytest.fixture
def inputs(decoder):
    """What a model gets for a value of `inputs:`."""
    return lambda *arguments: decoder(*arguments).load()
