"""What a plugin's suite is made of: members, each of which is a recipe."""

from types import ModuleType
from typing import Any, Callable, Iterable, NamedTuple, Optional, Sequence, Tuple

from crossload_worker.base import plugins
from crossload_worker.sdk.hooks import load_hooks

_FUNCTIONS = ("inputs", "build", "skeleton", "save", "load", "infer", "resume", "expected")


class Member(NamedTuple):
    # The subject, with a further suffix for a setting. It becomes part of a cell's id.
    name: str
    # The public class or operator, by which coverage is counted.
    subject: str
    # Those of the suite's formats that apply to it. With None, all do.
    formats: Optional[Sequence[str]] = None
    # Why the suite does not build it. It is counted all the same.
    left_out: Optional[str] = None
    # An rtol and an atol that come with it, in place of the defaults.
    tolerance: Optional[Tuple[float, float]] = None


class SuiteHooks(NamedTuple):
    """Its package is imported once, before steps are forked, and must compute nothing then."""

    # Lists what the installed release has.
    members: Callable[[], Iterable[Member]]
    # Takes a member's name, in a writer or in a reader of another release. It gives an object with
    # a recipe's functions. One more is allowed: `expected(model)` gives outputs that are known to
    # be right, which are then the reference.
    recipe: Callable[[str], Any]


def hooks_of(suite: str) -> SuiteHooks:
    return load_hooks(plugins.SUITES[suite], SuiteHooks)


def import_member(suite: str, name: str) -> ModuleType:
    recipe = hooks_of(suite).recipe(name)
    module = ModuleType(name)
    for function in _FUNCTIONS:
        if getattr(recipe, function, None):
            setattr(module, function, getattr(recipe, function))
    return module
