"""The worker's files and its plugins'. They are mounted, so no change to them rebuilds an image."""

import json
from collections.abc import Collection
from functools import cache

from crossload.catalogue.interface import Plugin
from crossload.catalogue.registry import plugins
from crossload.catalogue.suites import SUITE_PACKAGES
from crossload.util.hashing import hash_value
from crossload.util.packages import hash_package, read_package

PACKAGE = "crossload_worker"


def worker_files(chosen: Collection[Plugin]) -> dict[str, bytes]:
    """Give each file by its path below the folder that is put on the worker's PYTHONPATH."""
    files = dict(read_package(PACKAGE))
    for plugin in chosen:
        files |= read_package(plugin.worker_package)
    files[f"{PACKAGE}/plugins.json"] = json.dumps(plugin_table(chosen)).encode()
    return files


def plugin_table(chosen: Collection[Plugin]) -> dict[str, object]:
    """Say which module holds each set of hooks. crossload_worker.base.plugins reads it."""
    formats: dict[str, object] = {}
    converters: dict[str, object] = {}
    suites: dict[str, str] = {}
    adapters = []
    layers = []
    caches = []
    for plugin in chosen:
        prefix = f"{plugin.worker_package}."
        for entry in plugin.formats:
            traits = {
                key: getattr(entry, key) for key in ("file", "saves", "weights", "runs_recipes")
            }
            formats[entry.name] = {"module": prefix + entry.worker, **traits}
        for tool in plugin.converters:
            converters[tool.name] = {"module": prefix + tool.worker, "adapters": tool.adapters}
        suites |= {entry.name: prefix + entry.worker for entry in plugin.suites}
        adapters += [(a.priority, a.name, prefix + a.worker, a.module) for a in plugin.adapters]
        layers += [(each.module, prefix + each.worker, each.module) for each in plugin.layers]
        caches += [(each.name, prefix + each.worker, each.module) for each in plugin.caches]
    keys = ("name", "module", "framework")
    return {
        "packages": [plugin.worker_package for plugin in chosen],
        "formats": formats,
        "converters": converters,
        "suites": suites,
        "adapters": [dict(zip(keys, row[1:], strict=True)) for row in sorted(adapters)],
        "layers": [dict(zip(keys, row, strict=True)) for row in layers],
        "caches": [dict(zip(keys, row, strict=True)) for row in caches],
    }


@cache
def hash_worker(modules: frozenset[str] | None = None) -> str:
    """Hash the worker, with the plugins that apply to a process that had these modules.

    So a plugin that a step does not use can come, go or change, and the step is not repeated.
    With None, as for a process that died before it could say, all of them count.
    """
    used = [name for name, p in plugins().items() if modules is None or _applies(p, modules)]
    return hash_value([hash_package(PACKAGE), {name: _hash_plugin(name) for name in used}])


def hash_suite(name: str) -> str:
    return hash_package(SUITE_PACKAGES[name])


def _applies(plugin: Plugin, modules: Collection[str]) -> bool:
    triggers = [plugin.worker_package, *(adapter.module for adapter in plugin.adapters)]
    return any(trigger is None or trigger in modules for trigger in triggers)


@cache
def _hash_plugin(name: str) -> str:
    plugin = plugins()[name]
    variables = [plugin.variables, plugin.gpu_variables, plugin.thread_variables]
    return hash_value([hash_package(plugin.worker_package), plugin_table([plugin]), variables])
