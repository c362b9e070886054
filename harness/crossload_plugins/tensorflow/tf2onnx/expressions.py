"""The `np.` expressions that a list gives as inputs. They are parsed, and never run as Python."""

import ast
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from crossload.core.tensors import Array, Tensor, open_file
from crossload.util.errors import UnreadableError

MAX_VALUES = 1 << 26
MAX_CHARACTERS = 100_000
_DTYPES = {
    *("bool", "bool_", "float16", "float32", "float64", "str", "str_", "object"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}
_ALIASES = {"float": "float64", "int": "int64", "object": "str"}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_ALLOWED = (
    "literals, + - * /, np.array, zeros, ones, full, arange, linspace and load, "
    "np.random.rand, randn and randint, and .astype and .reshape"
)


def parse_array(text: str, folder: Path) -> Array:
    """`folder` is where np.load looks."""
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"an expression is over the limit of {MAX_CHARACTERS:,} characters.")
    try:
        with np.errstate(all="ignore"):
            found = np.asarray(_Reader(folder).value(ast.parse(text.strip(), mode="eval").body))
        if found.dtype.kind not in "biufSU":
            raise ValueError("it is not an array of numbers or strings")
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as e:
        raise UnreadableError(f"Cannot read `{text[:80]}`: {e}.") from e
    return found


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._random = np.random.RandomState(0)
        self._left = MAX_VALUES

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() | str() | bytes() as constant):
                return constant
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value(item) for item in items]
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return self._arithmetic(op, operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return self._arithmetic(op, left, right)
            case ast.Attribute(value=ast.Name(id="np"), attr="pi" | "inf" | "nan" as name):
                return {"pi": math.pi, "inf": math.inf, "nan": math.nan}[name]
            case ast.Attribute(value=ast.Name(id="np"), attr=name) | ast.Name(id=name) if (
                name in _DTYPES or name in _ALIASES
            ):
                return name
            case ast.Call(func=ast.Attribute(value=owner, attr=name), args=given, keywords=named):
                is_numpy = ast.unparse(owner) in ("np", "np.random")
                label = f"{ast.unparse(owner)}.{name}" if is_numpy else f".{name}"
                if function := self._functions().get(label):
                    arguments = map(self.value, given if is_numpy else [owner, *given])
                    return function(*arguments, **{str(k.arg): self.value(k.value) for k in named})
        raise ValueError(f"`{ast.unparse(node)[:40]}` is not among {_ALLOWED}")

    def _functions(self) -> dict[str, Callable[..., Any]]:
        fits, random = self._fits, self._random
        return {
            "np.array": lambda object, dtype=None: self._array(object, dtype),
            "np.zeros": lambda shape, dtype="float": np.zeros(fits(shape), _dtype(dtype)),
            "np.ones": lambda shape, dtype="float": np.ones(fits(shape), _dtype(dtype)),
            "np.full": self._full,
            "np.arange": self._arange,
            "np.linspace": lambda start, stop, num=50, dtype=None: np.linspace(
                float(start), float(stop), fits(num)[0], dtype=_dtype(dtype)
            ),
            "np.load": self._load,
            "np.random.rand": lambda *shape: random.rand(*fits(shape)),
            "np.random.randn": lambda *shape: random.randn(*fits(shape)),
            "np.random.randint": lambda low, high=None, size=(), dtype="int": random.randint(
                int(low), None if high is None else int(high), fits(size), _dtype(dtype)
            ),
            ".astype": self._array,
            ".reshape": lambda values, *shape: np.reshape(values, np.ravel(shape)),
        }

    def _fits(self, shape: Any) -> tuple[int, ...]:
        """Called before anything of this shape is made."""
        sizes = tuple(map(operator.index, shape if isinstance(shape, list | tuple) else [shape]))
        self._left -= math.prod(map(abs, sizes))
        if self._left < 0:
            raise ValueError(f"it makes over the limit of {MAX_VALUES:,} values")
        return sizes

    def _array(self, values: Any, dtype: Any) -> Array:
        self._fits(_count(values))
        return np.array(values, _dtype(dtype))

    def _full(self, shape: Any, fill_value: Any, dtype: Any = None) -> Array:
        width = len(fill_value) if isinstance(fill_value, str | bytes) else 1
        return np.full(self._fits([width, *self._fits(shape)])[1:], fill_value, _dtype(dtype))

    def _arange(self, *bounds: Any, dtype: Any = None) -> Array:
        start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        self._fits(math.ceil((float(stop) - float(start)) / float(step)))
        found: Array = np.arange(start, stop, step, dtype=_dtype(dtype))
        return found

    def _load(self, file: str) -> Array:
        if not isinstance(tensor := open_file(self._folder / file), Tensor):
            raise ValueError("it holds several arrays")
        shape = self._fits(tensor.shape)
        return np.concatenate([np.empty(0, tensor.stored), *tensor.chunks()]).reshape(shape)

    def _arithmetic(self, op: ast.AST, *nodes: ast.expr) -> Any:
        operands = list(map(self.value, nodes))
        if not all(np.asarray(x).dtype.kind in "biuf" and type(x) is not list for x in operands):
            raise ValueError("arithmetic is for numbers and arrays of them")
        self._fits(np.broadcast_shapes(*map(np.shape, operands)))
        return _OPERATORS[type(op)](*operands)


def _dtype(name: Any) -> Any:
    if name is not None and name not in (*_DTYPES, *_ALIASES):
        raise ValueError(f"{name!r:.40} is not a dtype such as np.float32")
    return _ALIASES.get(name, name)


def _count(values: Any) -> int:
    return sum(map(_count, values)) if isinstance(values, list) else int(np.size(values))
