"""The formats, options and converters of all plugins, by name."""

from crossload.catalogue.interface import Converter
from crossload.catalogue.registry import format_options, plugins

FORMATS = {entry.name: entry for plugin in plugins().values() for entry in plugin.formats}
CONVERTERS = {entry.name: entry for plugin in plugins().values() for entry in plugin.converters}
OPTIONS = format_options()


def converters(source: str, to: str) -> dict[str, Converter]:
    """List those that may take a model of this format. The model itself decides among several."""
    return {name: c for name, c in CONVERTERS.items() if c.to == to and source in c.sources}


def siblings(format_name: str) -> list[str]:
    """List the formats of the plugin that has this one."""
    for plugin in plugins().values():
        names = [entry.name for entry in plugin.formats]
        if format_name in names:
            return names
    return []
