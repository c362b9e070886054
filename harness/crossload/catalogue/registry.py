"""Finds the plugins, through the entry point group `crossload.plugins`, and checks them."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from crossload.catalogue.interface import API, Option, Plugin
from crossload.util.errors import PluginError

GROUP = "crossload.plugins"


@cache
def plugins() -> Mapping[str, Plugin]:
    """Load every plugin, in the order of their names."""
    targets = _declared_in_checkout()
    for entry in entry_points(group=GROUP):
        if targets.setdefault(entry.name, entry.value) != entry.value:
            raise PluginError(
                f"Two plugins are named {entry.name}: {entry.value} and {targets[entry.name]}."
            )
    found = {name: _load(name, targets[name]) for name in sorted(targets)}
    refuse_shared_names(found)
    return found


def format_options() -> dict[str, Option]:
    formats = (entry for plugin in plugins().values() for entry in plugin.formats)
    return {option.name: option for entry in formats for option in entry.options}


def refuse_shared_names(found: Mapping[str, Plugin]) -> None:
    owners: dict[str, str] = {}
    for name, plugin in found.items():
        for claim in _claims(plugin):
            if claim in owners:
                raise PluginError(f"The plugins {owners[claim]} and {name} both have the {claim}.")
            owners[claim] = name


def _claims(plugin: Plugin) -> Iterator[str]:
    yield from (f"format {entry.name}" for entry in plugin.formats)
    yield from (f"adapter {entry.name}" for entry in plugin.adapters)
    yield from (f"converter {entry.name}" for entry in plugin.converters)
    yield from (f"compile cache {entry.name}" for entry in plugin.caches)
    yield from (f"suite {entry.name}" for entry in plugin.suites)
    yield from (f"hub {scheme}://" for scheme in plugin.hubs)
    yield from (f"command {entry.name}" for entry in plugin.commands)


def _load(name: str, target: str) -> Plugin:
    try:
        plugin = EntryPoint(name, target, GROUP).load()
    except Exception as error:
        raise PluginError(
            f"The plugin {name} cannot be loaded from {target}: {type(error).__name__}: {error}\n"
            "Mend it, or uninstall it."
        ) from error
    if not isinstance(plugin, Plugin) or plugin.api != API:
        raise PluginError(f"The plugin {name}, {target}, is not a Plugin with api={API}.")
    return plugin


def _declared_in_checkout() -> dict[str, str]:
    """nox runs crossload from a clone without installing it, so its entry points are unknown."""
    harness = Path(__file__).parents[2]
    file = harness.parent / "pyproject.toml"
    if harness.name != "harness" or not file.is_file():
        return {}
    project = tomllib.loads(file.read_text("utf-8")).get("project", {})
    return dict(project.get("entry-points", {}).get(GROUP, {}))
