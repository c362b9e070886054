"""`requirements:` as other tools' files, and at a git ref."""

import pytest

from crossload import config
from crossload.environments.locks import LockStore
from crossload.environments.requirements import read_requirements
from crossload.project.listings import OnlineResolver
from crossload.util.errors import UsageError
from support import git

CONDA = """\
name: app
dependencies:
  - python=3.10.14=h955ad1f_1
  - _openmp_mutex=5.1=1_gnu
  - conda-forge::numpy=1.26.4=py310h5f9d8c6_0
  - scipy>=1.10
  - pip
  - pip:
      - six==1.16.0
      - -r more.txt
"""
PYLOCK = """\
lock-version = "1.0"
created-by = "test"
requires-python = ">=3.12"
extras = ["plots"]
"""
PACKAGE = """
[[packages]]
name = "{0}"
version = "1.0"
marker = "{1}"
wheels = [{{url = "https://index.invalid/{0}-1.0-py3-none-any.whl", hashes = {{sha256 = "00"}}}}]
"""


@pytest.fixture
def environment(project, monkeypatch):
    monkeypatch.setenv("CROSSLOAD_CACHE", str(project.root / "cache"))

    def environment(settings):
        head = f"environments:\n  e: {{{settings}}}\ndefaults: {{writers: e, readers: e}}\n"
        project.cases({"a": ""}, environments=head)
        (found,) = config.load(
            project.root / "matrix.yaml", OnlineResolver(LockStore(project.root))
        ).environments
        return found, list(map(str, read_requirements(found.requirements).named))

    return environment


@pytest.mark.parametrize(
    "saved",
    [CONDA.encode(), CONDA.replace("\n", "\r\n").encode("utf-8-sig"), CONDA.encode("utf-16")],
    ids=["plain", "notepad", "powershell"],
)
def test_a_conda_environment(project, environment, saved):
    project.write("env/more.txt", "attrs==24.1.0")
    (project.root / "env/environment.yml").write_bytes(saved)
    found, named = environment("requirements: env/environment.yml")
    assert (found.python, named) == ("3.10", ["six==1.16.0", "attrs==24.1.0"])
    assert set(found.conda) == {"numpy=1.26.4", "scipy>=1.10"}


@pytest.mark.parametrize(("more", "names"), [("", ["six"]), (", extras: plots", ["six", "plot"])])
def test_a_pylock_and_its_extras(project, environment, more, names):
    packages = PACKAGE.format("six", "os_name == 'posix'")
    project.write("pylock.toml", PYLOCK + packages + PACKAGE.format("plot", "'plots' in extras"))
    found, named = environment(f"requirements: pylock.toml{more}")
    assert (found.python, [line.partition("==1.0")[0] for line in named]) == ("3.12", names)


def test_a_ref_gives_the_file_and_those_it_includes_as_they_were(project, environment):
    project.write("deps/r.txt", "-r ../base.txt\n")
    project.write("base.txt", "six==1.15.0\n")
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(project.root, *arguments)
    project.write("base.txt", "six==1.17.0\n")
    assert environment("requirements: deps/r.txt")[1] == ["six==1.17.0"]
    (project.root / "deps/r.txt").unlink()
    assert environment("requirements: deps/r.txt, ref: main")[1] == ["six==1.15.0"]
    with pytest.raises(UsageError, match=r"matrix\.yaml:2: .* no commit origin/main.*fetch-depth"):
        environment("requirements: base.txt, ref: origin/main")
    with pytest.raises(UsageError, match=r"new\.txt is not in main"):
        environment("requirements: new.txt, ref: main")


@pytest.mark.parametrize(
    ("name", "text", "more", "said"),
    [
        ("uv.lock", "version = 1", "", "needs its pyproject.toml"),
        ("uv.lock", "<<<<<<< HEAD", "", "Cannot read uv.lock: .*line 1"),
        ("pylock.toml", "packages = []", "", "Cannot read pylock.toml"),
        ("environment.yml", "a:\N{NO-BREAK SPACE}b\ndependencies: []", "", r"yml:1: .* no-break"),
        ("environment.yml", "- numpy", "", "no list of `dependencies`"),
        ("environment.yml", "dependencies: [python=3.11]", "", "lists no package"),
        ("r.txt", "six", ", extras: a", "are for uv.lock"),
        ("r.txt", "six", ", ref: main", "git failed"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(project, environment, name, text, more, said):
    project.write(name, text)
    with pytest.raises(UsageError, match=said):
        environment(f"requirements: {name}{more}")
