# /// script
# requires-python = ">=3.11"
# # The same as in pyproject.toml, so that nox alone is enough in a fresh clone.
# dependencies = [
#   "boto3>=1.36",
#   "docker>=7.2",
#   "filelock>=3.16",
#   "h5py>=3.11",
#   "jinja2>=3.1",
#   "junit-xml>=1.9",
#   "nox>=2026.10",
#   "numpy>=2",
#   "packaging>=26",
#   "pillow>=11",
#   "platformdirs>=4",
#   "py-rattler>=0.30,<0.31",
#   "pyarrow>=17",
#   "pyyaml>=6",
#   "requests>=2.32",
#   "rich>=14",
#   "tomli-w>=1.2",
#   "unearth>=0.19",
#   "uv>=0.13",
# ]
# ///
"""`nox -s matrix` runs the default matrix. `nox --list` shows the other sessions."""

import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent / "harness"))

import crossload.nox  # Adds matrix, build, write, convert and read.

PROJECT = nox.project.load_toml("pyproject.toml")


def _install(session: nox.Session, group: str) -> None:
    session.install("-e", ".", *nox.project.dependency_groups(PROJECT, group))


def _pytest(session: nox.Session, *selection: str) -> None:
    _install(session, "test")
    session.run("pytest", *selection, *session.posargs)


@nox.session(default=False, venv_backend="none")
def converters(session: nox.Session) -> None:
    """The second matrix: TVM, Paddle, Caffe2 and TensorFlow 1."""
    crossload.nox.call(session, "run", "-f", "examples/converters/matrix.yaml")


@nox.session(default=False, reuse_venv=True)
def tests(session: nox.Session) -> None:
    """Unit tests, and real cells in Docker and locally."""
    _pytest(session, "-m", "not thorough")


@nox.session(default=False, reuse_venv=True)
def thorough(session: nox.Session) -> None:
    """The integration tests that CI has no time for."""
    _pytest(session, "-m", "thorough")


@nox.session(default=False, reuse_venv=True)
def slow(session: nox.Session) -> None:
    """Tests that need TensorFlow or PyTorch, and the default matrix in both runtimes."""
    _pytest(session, "tests/slow")


@nox.session(default=False, reuse_venv=True)
def breaks(session: nox.Session) -> None:
    """Real breaks and public models from ../shared, held to their known verdicts."""
    _pytest(session, "tests/breaks")


@nox.session(default=False, reuse_venv=True)
def formats(session: nox.Session) -> None:
    """Each format of a user's own model across two releases, and two pretrained models."""
    _pytest(session, "tests/formats")


@nox.session(default=False, reuse_venv=True)
def routes(session: nox.Session) -> None:
    """Each route of conversion, tf2onnx's lists, and a pretrained ResNet-18."""
    _pytest(session, "tests/routes")


@nox.session(default=False, reuse_venv=True)
def caches(session: nox.Session) -> None:
    """Each compile-cache scenario in MindSpore and torch.compile."""
    _pytest(session, "tests/caches")


@nox.session(default=False, reuse_venv=True)
def cuda(session: nox.Session) -> None:
    """Locks and builds the CUDA variants, and sees that none runs without a GPU."""
    _pytest(session, "tests/cuda")


@nox.session(default=False, reuse_venv=True)
def teams(session: nox.Session) -> None:
    """The gate, S3, split jobs, Dask, agents in containers, a registry and the CI examples."""
    _install(session, "teams")
    _pytest(session, "tests/teams")


@nox.session(default=False, reuse_venv=True)
def reliability(session: nox.Session) -> None:
    """Runs that are killed, and a disk, a daemon and an index that fail under them."""
    _pytest(session, "tests/reliability")


@nox.session(default=False, reuse_venv=True)
def bench(session: nox.Session) -> None:
    """The figures of docs/speed.md. Name some after `--` to measure only those."""
    session.install("-e", ".")
    session.run("python", "benchmarks/run.py", *session.posargs)


@nox.session(default=False, reuse_venv=True)
def pages(session: nox.Session) -> None:
    """index.html in headless Chromium, which must be installed."""
    _install(session, "pages")
    _pytest(session, "tests/pages")


@nox.session(default=False, reuse_venv=True)
def catalogue(session: nox.Session) -> None:
    """One release from each row of the catalogue, which must train, save and load."""
    _pytest(session, "tests/catalogue")


@nox.session(default=False, reuse_venv=True)
def lint(session: nox.Session) -> None:
    """ruff on everything, strict mypy on the source, and the order of the layers."""
    _install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")
