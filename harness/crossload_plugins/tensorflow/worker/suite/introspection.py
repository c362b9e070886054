"""Finds a release's public classes, and the settings that each of them takes."""

import inspect
import re
from typing import Any, Dict, Iterable, Mapping, NamedTuple, Optional, Sequence

Arguments = Dict[str, Any]


class Setting(NamedTuple):
    parameter: str
    values: Sequence[Any]
    # A pattern for the classes that it suits, among those that have the parameter.
    suits: str = ""
    # Other arguments, without which it is refused or does nothing.
    needs: Optional[Arguments] = None


def public_classes(module: Any, base: type) -> Dict[str, Any]:
    """Each class once, however many aliases it has: by its own name, if that is public."""
    names: Dict[type, str] = {}
    for name in dir(module):
        found = getattr(module, name)
        is_wanted = inspect.isclass(found) and issubclass(found, base) and name[0] != "_"
        if is_wanted and (found not in names or name == found.__name__):
            names[found] = name
    return {name: found for found, name in names.items()}


def parameters(cls: type) -> Mapping[str, inspect.Parameter]:
    """Those of its constructor. Keras 2 has a __new__ that would hide them."""
    _, *listed = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
    return {p.name: p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def variants(name: str, cls: type, settings: Iterable[Setting]) -> Dict[str, Arguments]:
    """By member: no arguments for the class itself, and then one setting at a time."""
    taken = parameters(cls)
    found: Dict[str, Arguments] = {name: {}}
    for parameter, values, suits, needs in settings:
        if parameter in taken and re.search(suits, name):
            for value in values:
                if value != taken[parameter].default:
                    label = getattr(value, "__name__", value)
                    found[f"{name}-{parameter}-{label}"] = dict(needs or {}, **{parameter: value})
    return found
