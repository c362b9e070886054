"""The conformance test for a plugin. It needs no framework, and builds no environment."""

import ast
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from crossload.catalogue.candidate import Candidate
from crossload.catalogue.frameworks import read_catalogue
from crossload.catalogue.interface import API, Plugin, Provenance
from crossload.catalogue.registry import plugins, refuse_shared_names
from crossload.core.sources import Model
from crossload.execution.worker_source import PACKAGE, worker_files
from crossload.util.errors import PluginError

__all__ = ["PluginError", "check_plugin"]

# No recogniser may claim these, or raise on them.
_STRAYS = {"empty": b"", "text": b"Some notes.\n", "noise": bytes(range(255, -1, -1)) * 8}


def check_plugin(plugin: Plugin, samples: Mapping[Path, str] | None = None) -> None:
    """Raise PluginError, with all that is wrong. `samples` has files, each with its format."""
    if plugin.api != API:
        raise PluginError(f"{plugin.package} has api={plugin.api}, and crossload has {API}.")
    others = {name: p for name, p in plugins().items() if p.package != plugin.package}
    refuse_shared_names({**others, plugin.package: plugin})
    with tempfile.TemporaryDirectory() as folder:
        faults = [
            *_declaration_faults(plugin),
            *_recogniser_faults(plugin, samples or {}, Path(folder)),
            *_worker_faults(plugin, [*others.values(), plugin], Path(folder)),
        ]
    if faults:
        raise PluginError("\n".join([f"{plugin.package} does not conform:", *faults]))


def _declaration_faults(plugin: Plugin) -> Iterator[str]:
    entries, modules = read_catalogue(plugin.package)
    for name, entry in entries.items():
        if not entry.releases or entry.releases[-1].get("versions") != "":
            yield f'the last of the releases of {name} must have `versions = ""`, for any other.'
    for declared in plugin.formats:
        if declared.saves and not declared.file:
            yield f"the format {declared.name} can be saved, and so needs a `file`."
        if declared.framework and declared.framework not in entries.keys() | modules.keys():
            yield f"catalogue.toml has no entry for {declared.framework}, which is a `framework`."


def _recogniser_faults(plugin: Plugin, samples: Mapping[Path, str], folder: Path) -> Iterator[str]:
    for name, content in _STRAYS.items():
        (folder / name).write_bytes(content)
    expected = {**dict.fromkeys([folder, *(folder / name for name in _STRAYS)]), **samples}
    formats = {entry.name: entry for entry in plugin.formats}
    recognisers = sorted(plugin.recognisers, key=lambda entry: entry.priority)
    for path, wanted in expected.items():
        found = next(filter(None, (entry.sniff(Candidate(path)) for entry in recognisers)), None)
        if found != wanted:
            yield f"{path.name} is recognised as {found}, and not as {wanted}."
        elif found and (read := formats[found].provenance):
            locate = formats[found].locate
            model = Model(found, path)
            read(locate(model, path, {}) if locate and path.is_file() else model, Provenance())


def _worker_faults(plugin: Plugin, every: list[Plugin], folder: Path) -> Iterator[str]:
    for name, content in worker_files(every).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for path in folder.joinpath(*plugin.worker_package.split(".")).rglob("*.py"):
        try:
            ast.parse(path.read_bytes(), path.name, feature_version=(3, 6))
        except SyntaxError as error:
            yield f"{path.name} is not Python 3.6: {error}"
    command = [sys.executable, "-m", f"{PACKAGE}.server.conformance", plugin.worker_package]
    variables = os.environ | {"PYTHONPATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        yield from done.stderr.splitlines()
