"""What a converter is given, and what it gives back. No tensor is paired by shape or value."""

import re
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

from crossload_worker.base import plugins
from crossload_worker.base.recipes import RecipeError
from crossload_worker.sdk import adapters, arrays, formats
from crossload_worker.sdk.hooks import ConverterHooks, load_hooks
from crossload_worker.sdk.signatures import InputError, Runner, short


class Output(NamedTuple):
    """Where a converted model has one of the original's outputs, and how to get that back."""

    name: str
    # For each of its axes, the original's.
    transpose: Sequence[int] = ()
    # The original is just this column.
    column: Optional[int] = None
    dtype: Optional[str] = None


class TensorMapping(NamedTuple):
    # The inputs as the converted model takes them: by its names, and in its order.
    feed: Dict[str, Any]
    # By the original's names.
    outputs: Dict[str, Output]


class Source:
    """The model to convert. It is loaded only if the converter needs more than its file."""

    def __init__(
        self,
        format_name: str,
        path: str,
        options: Optional[Dict[str, Any]],
        load: Callable[[], Any],
        given: Callable[[], Any],
        shapes: Dict[str, List[int]],
        rows: Optional[int],
    ) -> None:
        self.format = format_name
        self.path = path
        # How to call it. None for a recipe's model, which takes its inputs as they come.
        self.options = options
        self.given = given
        # How many rows the converted model takes at a time, if that is fewer than there are.
        self.rows = rows
        self.is_fixed = bool(shapes)
        self._load = load
        self._shapes = {short(name): tuple(shape) for name, shape in shapes.items()}

    @property
    def model(self) -> Any:
        return self._load()

    @property
    def runner(self) -> Runner:
        return formats.runner(self.format, self.model, self.options)

    def inputs(self) -> Dict[str, Any]:
        """As the model takes them."""
        found: Dict[str, Any] = self.runner.prepare_inputs(self.given())
        return found

    def example(self, inputs: Dict[str, Any]) -> Dict[str, Any]:
        """One batch of these, in the shapes that were asked for."""
        named = {short(name): values for name, values in inputs.items()}
        for name, shape in self._shapes.items():
            if name not in named:
                raise InputError(f"`shapes` names {name}, and the inputs are {', '.join(named)}.")
            has = named[name].shape
            if has != shape:
                if len(has) != len(shape) or has[1:] != shape[1:] or has[0] % shape[0]:
                    raise InputError(f"{name} is {has}, which makes no whole batches of {shape}.")
                self.rows = shape[0]
        return {name: v[: self.rows] if self.rows else v for name, v in inputs.items()}

    def output_names(self, example: Dict[str, Any]) -> List[str]:
        return list(arrays.flatten(self.runner.call(example)))


def choose(names: Sequence[str], source: Source) -> ConverterHooks:
    """Among those that take its format. For `custom`, the model's framework decides."""
    if source.format == formats.CUSTOM:
        caller = adapters.find_caller(source.model)
        names = [
            name for name in names if caller and caller.name in plugins.CONVERTERS[name].adapters
        ]
    if not names:
        kind = type(source.model).__name__
        raise RecipeError(f"no converter takes a {kind}. Name your own function with `using`.")
    return load_hooks(plugins.CONVERTERS[names[0]].module, ConverterHooks)


def plain_names(inputs: Sequence[str], outputs: Sequence[str]) -> List[Dict[str, str]]:
    """For each side, names that any converter keeps, of which no two are the same."""
    taken: List[str] = []
    sides = []
    for prefix, names in (("input_", inputs), ("output_", outputs)):
        for name in names:
            plain = re.sub(r"^(?![a-z])", prefix, re.sub(r"[^a-z0-9]", "_", name.lower()))
            while plain in taken:
                plain = prefix + plain
            taken.append(plain)
        sides.append(dict(zip(names, taken[len(taken) - len(names) :])))
    return sides


def by_place(names: Sequence[str]) -> Dict[str, Output]:
    """For a format that has no names, and gives its outputs in this order."""
    return {name: Output(str(place)) for place, name in enumerate(names)}
