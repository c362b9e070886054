"""The suites of all plugins, by name."""

from crossload.catalogue.registry import plugins

SUITES = {entry.name: entry for plugin in plugins().values() for entry in plugin.suites}
# The package that holds each, inside an environment.
SUITE_PACKAGES = {
    entry.name: f"{plugin.worker_package}.{entry.worker}"
    for plugin in plugins().values()
    for entry in plugin.suites
}
