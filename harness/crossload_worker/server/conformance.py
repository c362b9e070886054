"""Loads every hook of one plugin, for crossload.testing. Mocks stand in for the frameworks."""

import sys
import traceback
from functools import partial
from importlib.machinery import ModuleSpec
from typing import Any, Callable, Dict, List
from unittest.mock import MagicMock

from crossload_worker.base import plugins
from crossload_worker.sdk import formats, hooks, suites


class _Frameworks:
    """Supplies whatever a plugin imports, that cannot be found."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        loader: Any = self
        own = {package.partition(".")[0] for package in plugins.PACKAGES}
        # A framework that is installed must not be handed mocks for what it can do without.
        is_wanted = name.partition(".")[0] not in own and _importer() in own
        return ModuleSpec(name, loader, is_package=True) if is_wanted else None

    def create_module(self, spec: ModuleSpec) -> Any:
        return MagicMock(__path__=[], __spec__=spec, __version__="1.0.0")

    def exec_module(self, module: Any) -> None:
        pass


def _importer() -> str:
    """Name the package whose import is under way."""
    frames = traceback.walk_stack(sys._getframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    packages = (module.partition(".")[0] for module in modules if module != __name__)
    return next((name for name in packages if "importlib" not in name), "")


def find_faults(package: str) -> List[str]:
    loads: Dict[Callable[[], Any], str] = {}
    for name, entry in plugins.FORMATS.items():
        loads[partial(formats.hooks_of, name)] = entry.module
    for kind, modules in (
        (hooks.AdapterHooks, [adapter.module for adapter in plugins.ADAPTERS]),
        (hooks.LayerHooks, [layers.module for layers in plugins.LAYERS]),
        (hooks.CacheHooks, [cache.module for cache in plugins.CACHES]),
        (suites.SuiteHooks, list(plugins.SUITES.values())),
        (hooks.ConverterHooks, [converter.module for converter in plugins.CONVERTERS.values()]),
    ):
        loads.update({partial(hooks.load_hooks, module, kind): module for module in modules})
    faults = []
    for load, module in loads.items():
        try:
            if module.startswith(package + "."):
                load()
        except Exception as error:
            faults.append(f"{module}: {type(error).__name__}: {error}")
    return faults


if __name__ == "__main__":
    sys.meta_path.append(_Frameworks())
    sys.exit("\n".join(find_faults(sys.argv[1])) or 0)
