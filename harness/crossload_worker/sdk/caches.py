"""Finds the plugins' compile caches."""

from importlib.util import find_spec
from typing import Dict

from crossload_worker.base import plugins
from crossload_worker.base.recipes import RecipeError
from crossload_worker.sdk.hooks import CacheHooks, load_hooks


def load_all() -> Dict[str, CacheHooks]:
    """Give each by the name of its folder."""
    return {entry.name: load_hooks(entry.module, CacheHooks) for entry in plugins.CACHES}


def distributed_roles() -> Dict[str, Dict[str, str]]:
    able = []
    for entry in plugins.CACHES:
        roles = load_hooks(entry.module, CacheHooks).roles
        if roles and find_spec(str(entry.framework)):
            return roles
        if roles:
            able.append(entry.name)
    raise RecipeError(f"only {' and '.join(able)} has a parameter server.")
