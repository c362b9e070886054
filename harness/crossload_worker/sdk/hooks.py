"""The hooks that a plugin's worker half can have.

Each module that a plugin names on the host ends in `HOOKS = ...`, with one of these. A hook that
is missing, misspelled or takes the wrong arguments is an error when the module is loaded.
"""

import importlib
import inspect
from functools import lru_cache
from typing import (
    TYPE_CHECKING,
    Any,
    Callable,
    ContextManager,
    Dict,
    List,
    NamedTuple,
    Optional,
    Sequence,
    Tuple,
    Type,
    TypeVar,
)

from crossload_worker.sdk.signatures import Runner

if TYPE_CHECKING:
    from crossload_worker.sdk.converters import Source, TensorMapping

T = TypeVar("T")
# The case's keys that apply to a format, such as `signature`. Once the inputs are read, `fed` has
# their names.
Options = Dict[str, Any]
# Gives other values of the same shape and dtype.
Noise = Callable[[Any], Any]
# Gives an array moved in its last place. For bfloat16 values in float32, add "bfloat16".
Move = Callable[..., Any]
# Takes a layer's name, and what it gave.
Record = Callable[[str, Any], None]


class PluginError(Exception):
    """A plugin does not keep to the interface."""


class Unsupported(Exception):
    """A hook cannot do its job for this model. The text says why, and reports show it."""


class FormatHooks(NamedTuple):
    """Saves and loads one format. Let exceptions rise: the host gives the verdict."""

    # Takes the path. A format that holds only weights has `restore(skeleton, path)` instead.
    load: Optional[Callable[[str, Options], Any]] = None
    restore: Optional[Callable[[Any, str], None]] = None
    save: Optional[Callable[[Any, str], None]] = None
    # For a loaded model that no adapter can call. It gives None for one that an adapter can.
    runner: Optional[Callable[[Any, Options], Optional[Runner]]] = None
    # The framework goes by the file's ending, so a file with another is given under a link.
    needs_suffix: bool = False
    # Names what runs the model here, if that is not the usual thing.
    backend: Optional[Callable[[], Optional[str]]] = None
    # Loads a file that `load` refuses, for `migrate`.
    repair: Optional[Callable[[str], Any]] = None
    # Loads a file of weights that says how to make its model. It gives None for any other.
    construct: Optional[Callable[[str], Any]] = None
    # For `migrate`, where `load` would give less than the model was. The first saves such a model
    # and gives JSON for the second, with `usage` in words. It gives None for any other model.
    save_wrapper: Optional[Callable[[Any, str], Optional[Dict[str, Any]]]] = None
    load_wrapper: Optional[Callable[[str, Options], Any]] = None
    # In place of `save`, for a format that records a call: `trace(model, inputs, path)`.
    trace: Optional[Callable[[Any, Dict[str, Any], str], None]] = None


class RewriteHooks(NamedTuple):
    """Edits a copy of a file for `migrate`, in the reader. Its warnings say what it changed."""

    # Takes the path, and the hooks of the file's format.
    rewrite: Callable[[str, FormatHooks], None]


class AdapterHooks(NamedTuple):
    """Calls one framework's models, wherever they were loaded from."""

    owns: Callable[[Any], bool]
    runner: Callable[[Any], Runner]
    # Overwrites the weights, so that a load which misses some cannot match. See `unsupported`.
    scramble: Callable[[Any, Noise], None]
    # Calls a recipe's model on its inputs as they are, where `runner` would fit them first.
    infer: Optional[Callable[[Any, Any], Any]] = None
    # The class of its models, by which one is found for a file of weights.
    base: Optional[type] = None
    seed: Optional[Callable[[int], None]] = None
    # Gives its tensor as an array, with the dtype if numpy has none for it. None for other values.
    to_numpy: Optional[Callable[[Any], Optional[Tuple[Any, Optional[str]]]]] = None
    # The settings that it honours, through `configure` for the process and `placed` for a model.
    settings: Sequence[str] = ()
    configure: Optional[Callable[[], None]] = None
    placed: Optional[Callable[[Any], ContextManager[Any]]] = None
    # Both raise PlacementError: the first if the GPU cannot be used, and the function that the
    # second returns unless it was used since.
    check_gpu: Optional[Callable[[], None]] = None
    watch_gpu: Optional[Callable[[Any], Callable[[], None]]] = None
    cuda_versions: Optional[Callable[[], Dict[str, str]]] = None
    # Passes each float weight through the function, which moves it in its last place, and gives
    # the model to run: the same one if it can. Without it, no error counts as rounding.
    nudge: Optional[Callable[[Any, Move], Any]] = None
    # Says what else `nudge` takes, that cannot be called: a bare tensor, for one.
    holds_weights: Optional[Callable[[Any], bool]] = None


class LayerHooks(NamedTuple):
    """Records each layer's outputs for `explain`. A part that is not theirs is passed over."""

    weights: Callable[[Any], Dict[str, Any]]
    attach: Optional[Callable[[Any, Record], None]] = None
    # For what must be hooked before a model is loaded.
    prepare: Optional[Callable[[Record], None]] = None


class ConverterHooks(NamedTuple):
    """Writes a converted model, and says what became of each tensor, by the converter's rules."""

    convert: Callable[["Source", str, Options], "TensorMapping"]


class CacheHooks(NamedTuple):
    """Describes a compile cache. Its module must not import the framework."""

    # The variable that names its folder, and those that turn it on and off.
    folder: str
    on: Dict[str, str]
    off: Dict[str, str]
    # Gives the files in a folder that hold the compiled graphs of a process with that role.
    entries: Callable[[str, str], List[str]]
    # Its evidence: texts in the log, or the hits and misses as the compiling process counts them.
    hit: Sequence[bytes] = ()
    miss: Sequence[bytes] = ()
    counters: Optional[Callable[[], Tuple[int, int]]] = None
    # For distributed training, the variables of each role. The last one's outputs count.
    roles: Optional[Dict[str, Dict[str, str]]] = None


def unsupported(why: str) -> Callable[[Any, Noise], None]:
    """Make the `scramble` hook of a framework whose weights cannot be overwritten."""

    def scramble(model: Any, noise: Noise) -> None:
        raise Unsupported(why)

    return scramble


def load_hooks(module: str, kind: Type[T]) -> T:
    hooks = _checked_hooks(module)
    if not isinstance(hooks, kind):
        raise PluginError(f"{module}.HOOKS must be {kind.__name__}.")
    return hooks


@lru_cache(maxsize=None)
def _checked_hooks(module: str) -> Any:
    hooks = vars(importlib.import_module(module)).get("HOOKS")
    for name, annotation in getattr(type(hooks), "__annotations__", {}).items():
        hook = getattr(hooks, name)
        count = _count_arguments(annotation)
        if count is None or (hook is None and name in type(hooks)._field_defaults):  # type: ignore[union-attr]
            continue
        try:
            inspect.signature(hook).bind(*[None] * count)
        except TypeError as error:
            raise PluginError(f"{module}'s `{name}` must take {count} arguments: {error}") from None
    return hooks


def _count_arguments(annotation: Any) -> Optional[int]:
    """Count those of a Callable, or of an optional one. Any other type has no count."""
    for kind in (annotation, *(getattr(annotation, "__args__", None) or ())[:1]):
        if str(kind).startswith("typing.Callable"):
            return len([argument for argument in kind.__args__[:-1] if argument != ()])
    return None
