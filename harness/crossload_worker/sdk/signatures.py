"""What a model says of its inputs: enough to feed it the user's, or to make some up."""

import inspect
import re
from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

import numpy as np

from crossload_worker.sdk import tables

_BATCH = 4


class InputError(Exception):
    """The inputs do not suit the model."""


class Input(NamedTuple):
    name: str
    # None where the model does not say, and so for any dimension that is free.
    shape: Optional[Sequence[Optional[int]]] = None
    dtype: Optional[str] = None
    optional: bool = False


class Call(NamedTuple):
    """A call that a service makes besides a model's main one. Its outputs are added to those."""

    name: str
    # Gives a dict of outputs. It raises Unsupported for what this environment cannot be asked.
    run: Callable[[], Any]
    # Another Call, to try if the writer cannot make this one.
    otherwise: Any = None
    # The model has no main call of its own, so the step fails unless some call can be made.
    is_main: bool = False


class Runner(NamedTuple):
    """How to call a model that has no recipe."""

    call: Callable[[Any], Any]
    # Without one, `call` gets the inputs as they were given.
    signature: Optional[List[Input]] = None
    # Makes inputs from a RandomState, where a signature would say too little.
    synthesize: Optional[Callable[[Any], Any]] = None
    # Real inputs that were saved with the model, if there are any.
    example: Optional[Callable[[], Any]] = None
    # Turns the user's inputs into what `call` takes, where fitting the signature is not enough.
    prepare: Optional[Callable[[Any], Any]] = None
    # For a graph, the names of its input and output tensors, by the names that they go under.
    tensors: Optional[Tuple[Dict[str, str], Dict[str, str]]] = None

    # The columns that it takes as text, each with the values that it has seen if it knows them.
    texts: Optional[Callable[[], Dict[str, Optional[Set[str]]]]] = None
    # Turns Pillow's images into its inputs.
    process_images: Optional[Callable[[Any], Any]] = None
    # The same for sound. It is given a function that gives the clips at a sample rate.
    process_clips: Optional[Callable[[Any], Any]] = None
    # A .txt file reaches it as a line for each row, and not as a table.
    takes_text: bool = False
    # Lists the other calls to make on the same inputs.
    further: Optional[Callable[[Any], Iterable[Call]]] = None
    # Picks the outputs that no service uses. They are compared only where a case names them.
    spares: Optional[Callable[[List[str]], List[str]]] = None
    # Gives a booster's inputs the columns and the types that it knows, for its wrapper too.
    arrange: Optional[Callable[[Any], Any]] = None
    # Turns prepared inputs into the arguments and the keywords of a method that `call` names.
    arguments: Optional[Callable[[Any], Tuple[Sequence[Any], Dict[str, Any]]]] = None
    # Makes rows that reach the parts of the model, from a RandomState and the user's own inputs
    # or None. They are in the form of those inputs, or else of `synthesize`'s.
    probes: Optional[Callable[[Any, Any], Any]] = None
    # Counts what some batches of inputs reach: the unit, how many, and out of how many.
    coverage: Optional[Callable[[List[Any]], Optional[Tuple[str, int, int]]]] = None
    # Gives the class that each column of its scores stands for, if it knows them.
    classes: Optional[Callable[[], Optional[Sequence[Any]]]] = None

    def known_texts(self) -> Dict[str, Optional[Set[str]]]:
        if self.texts:
            return self.texts()
        return {wanted.name: None for wanted in self.signature or [] if wanted.dtype == "str"}

    def prepare_inputs(self, inputs: Any) -> Any:
        if self.prepare:
            return self.prepare(inputs)
        return inputs if self.signature is None else fit(inputs, self.signature)

    def synthetic(self, random: Any) -> Any:
        if self.synthesize:
            return self.synthesize(random)
        if not self.signature or all(i.shape is None and i.dtype is None for i in self.signature):
            raise unknown_inputs()
        return {i.name: draw(i, random) for i in self.signature if not i.optional}


def unknown_inputs() -> InputError:
    return InputError("the model does not record the shapes of its inputs. Give it some: `inputs`.")


def dimensions(shape: Any) -> List[Optional[int]]:
    """Frameworks mark a free dimension with None, a name or -1."""
    return [int(n) if isinstance(n, (int, np.integer)) and n >= 0 else None for n in shape]


def fit(given: Any, signature: Sequence[Input]) -> Dict[str, Any]:
    """The inputs under the model's names, in its order and with its dtypes."""
    named = _from_table(given, signature) if tables.is_frame(given) else _match(given, signature)
    return {i.name: _cast(named[i.name], i) for i in signature if i.name in named}


def cast_freely(given: Dict[str, Any], signature: Sequence[Input]) -> Dict[str, Any]:
    """To the model's dtypes, whatever that loses."""
    dtypes = {short(wanted.name): wanted.dtype for wanted in signature}
    return {n: v.astype(dtypes.get(short(n)) or v.dtype) for n, v in given.items()}


def short(name: str) -> str:
    """TensorFlow calls the first output of the node x both x and x:0."""
    return re.sub(":0$", "", name)


def by_parameters(given: Any, function: Any, names: Optional[List[str]] = None) -> Dict[str, Any]:
    """In the order of a function's parameters if they have those names, or else as they come."""
    if tables.is_frame(given):
        return fit(given, [Input("input")])
    names = names or list(inspect.signature(function).parameters)
    order = names[: len(given)] if set(names[: len(given)]) == set(given) else list(given)
    return fit(given, [Input(name) for name in order])


def choose(available: List[str], name: Optional[str]) -> str:
    """One of a model's signatures."""
    name = name or (available[0] if len(available) == 1 else "serving_default")
    if name not in available:
        has = ", ".join(sorted(available)) or "none"
        raise InputError(
            f"the model has no signature {name}. Choose with `signature`: it has {has}."
        )
    return name


def draw(wanted: Input, random: Any) -> Any:
    shape = _shape(wanted.shape)
    dtype = np.dtype(wanted.dtype or "float32")
    if dtype.kind in "USO":
        return np.array(random.randint(100, size=shape)).astype(str)
    if "mask" in wanted.name:
        return np.ones(shape, dtype)
    if dtype.kind in "fc":
        return np.array(random.uniform(size=shape), dtype)
    if dtype.kind != "b" and dtype.itemsize == 1:  # Pixels, or quantized values.
        return np.array(random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape), dtype)
    # Integers are mostly indexes, and small ones are in range for any table.
    two_valued = dtype.kind == "b" or re.search("type|segment", wanted.name)
    return np.array(random.randint(2 if two_valued else 10, size=shape), dtype)


def _shape(declared: Optional[Sequence[Optional[int]]]) -> Tuple[int, ...]:
    if declared is None:
        return (1,)
    fill = [_BATCH] + [16] * len(declared)
    if len(declared) == 4:  # Images, with their channels first unless the last is fixed.
        fill = [_BATCH, 224, 224, 3] if declared[3] in (1, 3, 4) else [_BATCH, 3, 224, 224]
    return tuple(default if n is None else n for n, default in zip(declared, fill))


def _match(given: Dict[str, Any], signature: Sequence[Input]) -> Dict[str, Any]:
    required = [i.name for i in signature if not i.optional]
    known = {short(i.name): i.name for i in signature}
    named = {known.get(short(name)): array for name, array in given.items()}
    if None not in named and set(required) <= set(named):
        return {str(name): array for name, array in named.items()}
    # numpy.savez numbers the arrays that it is given no names for.
    numbered = list(given) == [f"arr_{number}" for number in range(len(given))]
    if (numbered or len(given) == 1) and len(required) <= len(given) <= len(signature):
        return dict(zip(required + [i.name for i in signature if i.optional], given.values()))
    takes = ", ".join(i.name for i in signature)
    raise InputError(f"the model takes {takes}, and the inputs are named {', '.join(given)}.")


def _from_table(frame: Any, signature: Sequence[Input]) -> Dict[str, Any]:
    """A column for each input, or all of them as the only one."""
    required = [i for i in signature if not i.optional] or list(signature[:1])
    if all(i.name in frame.columns for i in required):
        columns = {}
        for wanted in (i for i in signature if i.name in frame.columns):
            values = np.asarray(frame[wanted.name])
            is_column = wanted.shape is not None and len(wanted.shape) == 2
            columns[wanted.name] = values[:, None] if is_column else values
        return columns
    if len(required) > 1:
        takes = ", ".join(i.name for i in required)
        has = ", ".join(frame.columns)
        raise InputError(f"the model takes {takes}, and the table's columns are {has}.")
    (only,) = required
    texts = [str(name) for name, column in frame.items() if column.dtype.kind not in "biuf"]
    if texts and np.dtype(only.dtype or "U").kind in "biuf":
        raise InputError(f"{only.name} takes numbers, and the columns {', '.join(texts)} are not.")
    is_vector = only.shape is not None and len(only.shape) == 1 == frame.shape[1]
    values = np.array(frame.values.tolist())
    return {only.name: values[:, 0] if is_vector else values}


def _cast(values: Any, wanted: Input) -> Any:
    """Files hold numpy's default widths, which are seldom the model's."""
    if wanted.dtype is None:
        return values.astype("float32") if values.dtype == "float64" else values
    dtype = np.dtype(wanted.dtype)
    if dtype.kind in "USO" or values.dtype.kind not in "biuf":
        return values
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
    if dtype.kind in "biu" and not np.array_equal(cast, values):
        raise InputError(
            f"{wanted.name} takes {dtype}, which cannot hold its {values.dtype} values."
        )
    return cast
