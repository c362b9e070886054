"""Two local indexes that both have a package, and what pip takes from them."""

import os
import subprocess
import sys

import pytest

from crossload.environments import platforms, pypi
from support import make_wheel


@pytest.fixture
def indexes(project, monkeypatch):
    """The main one has 1.0, 2.0 and 9.0, as PyPI might. The extra one has only 1.0 and 1.5."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CROSSLOAD_CACHE", str(project.root / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.root))
    for name, versions in {"main": ["1.0", "2.0", "9.0"], "extra": ["1.0", "1.5"]}.items():
        files = {f"inhouse-{v}-py3-none-any.whl": make_wheel("", v) for v in versions}
        links = "".join(f'<a href="{file}">{file}</a>' for file in files)
        page = project.write(f"{name}/inhouse/index.html", links)
        for file, content in files.items():
            page.with_name(file).write_bytes(content)
    main, extra = ((project.root / name).as_uri() for name in ("main", "extra"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", main)
    return extra


def resolve(project, requirement, *options):
    index = pypi.Index(platforms.current(), project.root, options)
    (package,) = index.resolve([*options, requirement], "3.11", {}, [], None)
    return package


@pytest.mark.parametrize("place", ["requirements", "pip.conf", "variable"])
def test_a_release_that_the_extra_index_lacks_locks_and_installs(
    project, indexes, monkeypatch, place
):
    options = [f"--extra-index-url {indexes}"] if place == "requirements" else []
    if place == "pip.conf":
        file = project.write("pip.conf", f"[global]\nextra-index-url =\n    {indexes}\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(file))
    if place == "variable":
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", indexes)
    package = resolve(project, "inhouse==2.0", *options)
    prefix = project.root / "prefix"
    pypi.install([package], options, sys.executable, prefix, project.root / "uv", project.root)
    assert [path.name for path in prefix.rglob("*.dist-info")] == ["inhouse-2.0.dist-info"]


@pytest.mark.thorough
def test_pip_takes_that_release_too(project, indexes):
    file = project.write("requirements.txt", f"--extra-index-url {indexes}\ninhouse==2.0\n")
    command = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "-r", file]
    subprocess.run(command, cwd=project.root, check=True)
    assert (project.root / "inhouse-2.0-py3-none-any.whl").exists()


def test_a_higher_version_on_the_main_index_does_not_displace_a_private_one(project, indexes):
    assert resolve(project, "inhouse", f"--extra-index-url {indexes}").version == "1.5"


@pytest.mark.parametrize("setting", ['index-strategy = "first-index"', 'index = [{{url = "{}"}}]'])
def test_uvs_own_rule_holds_for_those_who_chose_it_and_the_message_names_the_way_out(
    project, indexes, monkeypatch, setting
):
    project.write("uv.toml", setting.format(indexes))
    with pytest.raises(pypi.UnsatisfiableError, match="UV_INDEX_STRATEGY=unsafe-best-match"):
        resolve(project, "inhouse==2.0", f"--extra-index-url {indexes}")
    monkeypatch.setenv("UV_INDEX_STRATEGY", "unsafe-best-match")
    assert resolve(project, "inhouse==2.0", f"--extra-index-url {indexes}").version == "2.0"
