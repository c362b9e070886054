import pytest

from crossload import config
from crossload.progress import Progress
from crossload.sources.inputs import read_inputs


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
def inputs(project, model_cases):
    """What a value of `inputs:` gives."""
    project.write("model.bin", "")

    def inputs(value, more=""):
        (case,) = model_cases(f"model: model.bin, inputs: {value}, {more}")
        return read_inputs(case, Progress())

    return inputs
