"""A class with one setting changed: which there are, and the names that they go by."""

import ast
import inspect
from types import ModuleType
from typing import Any, Callable, Dict, Iterator, Mapping, Sequence, Tuple

Parameters = Mapping[str, inspect.Parameter]
# These choose how the work is done, or what training does, and leave no trace in an output.
_IDLE = ("inplace", "sparse", "scale_grad_by_freq", "capturable", "differentiable", "verbose")


def public_classes(package: ModuleType, base: Any) -> Dict[str, Any]:
    found = {name: value for name, value in vars(package).items() if not name.startswith("_")}
    return {n: c for n, c in sorted(found.items()) if isinstance(c, type) and issubclass(c, base)}


def named_parameters(function: Callable[..., Any]) -> Parameters:
    """Without self, *args and **kwargs."""
    found = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def settings(parameters: Parameters, choices: Mapping[str, Sequence[Any]]) -> Iterator[str]:
    """The suffix for each flag flipped, and for each of the choices but the default."""
    for name, parameter in parameters.items():
        if name.startswith("_") or name in _IDLE:
            continue
        is_flag = isinstance(parameter.default, bool)
        for value in [not parameter.default] if is_flag else choices.get(name, ()):
            if value != parameter.default:
                yield f"-{name}-{value}"


def parse(member: str) -> Tuple[str, Dict[str, Any]]:
    """`Conv2d-stride-2` is Conv2d with {"stride": 2}."""
    subject, *setting = member.split("-", 2)
    if not setting:
        return subject, {}
    name, text = setting
    is_literal = text in ("True", "False") or text[0].isdigit()
    return subject, {name: ast.literal_eval(text) if is_literal else text}


def accepted(
    subject: str, suffixes: Iterator[str], construct: Callable[[str], Any]
) -> Iterator[str]:
    """A signature can name a setting that its class refuses, as GRU does with `proj_size`."""
    for suffix in suffixes:
        try:
            construct(subject + suffix)
        except (AssertionError, RuntimeError, TypeError, ValueError):
            continue
        yield subject + suffix
