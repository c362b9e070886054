"""Reads .npy data that may be hostile or huge: never unpickled, and never held whole."""

import json
import math
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from crossload.util.errors import UnreadableError

Array = NDArray[Any]
_Opener = Callable[[], AbstractContextManager[IO[bytes]]]
_BAD_FILE = (OSError, ValueError, EOFError, TypeError, TokenError, zipfile.BadZipFile, zlib.error)
_MAX_INDEX = 16 << 20
_MAX_STRING = 64 << 20
# Small enough for a chunk and its temporaries to stay in the processor's cache.
CHUNK = 1 << 16
# The name of a golden output that came as a lone .npy, until it is paired with the model's.
UNNAMED = "the golden output"


class Role(StrEnum):
    """What an output is, where it is not a plain one of the model's main call."""

    # It comes from another call that a service makes, such as `generate`.
    FURTHER = "further"
    # No service uses it. It is compared only with a golden file or an older record that has it.
    SPARE = "spare"


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    stored: np.dtype[Any]
    # As reports show and compare it: with no byte order or string width, and maybe `bfloat16`.
    dtype: str
    _fortran: bool
    _open: _Opener
    _offset: int
    _label: str
    # The name of the data frame that it is a column of.
    frame: str | None = None
    # What counts besides its values, such as the labels of its `index`. None where that was not
    # recorded, as in a golden file.
    marks: "Mapping[str, Tensor] | None" = None
    role: Role | None = None
    # Never compared. They help to say what differs, as the `tokens` of a text do.
    notes: "Mapping[str, Tensor]" = field(default_factory=dict)
    # The model does not compute it: its input's tokens, or a threshold that is saved with it.
    is_incidental: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def chunks(self, count: int = CHUNK) -> Iterator[Array]:
        """The values in C order, `count` at a time."""
        with _reading(self._label), self._open() as file:
            file.seek(self._offset)
            if self._fortran:  # Only in users' own files. Workers write C order.
                whole = self._take(file, self.size).reshape(self.shape, order="F").ravel()
                yield from (whole[start : start + count] for start in range(0, self.size, count))
                return
            for start in range(0, self.size, count):
                yield self._take(file, min(count, self.size - start))

    def save(self, file: IO[bytes]) -> None:
        """As a .npy file in C order and the machine's byte order, which any framework takes."""
        described = npy.dtype_to_descr(self.stored.newbyteorder("="))
        header = {"descr": described, "fortran_order": False, "shape": self.shape}
        npy.write_array_header_1_0(file, header)
        file.writelines(chunk.tobytes() for chunk in self.chunks())

    def _take(self, file: IO[bytes], count: int) -> Array:
        values = np.frombuffer(file.read(count * self.stored.itemsize), self.stored, count)
        values = values.astype(self.stored.newbyteorder("="), copy=False)
        if self.stored.kind == "U" and values.view(np.uint32).max(initial=0) > sys.maxunicode:
            raise ValueError("its strings hold numbers that are no characters")
        return values


def open_folder(folder: Path) -> dict[str, Tensor]:
    """The named arrays that a worker stored."""
    tensors = {}
    with _reading("index.json"):
        try:
            if (index := folder / "index.json").stat().st_size > _MAX_INDEX:
                raise ValueError(f"it is over the limit of {_MAX_INDEX >> 20} MiB")
            for entry in json.loads(index.read_bytes())["arrays"]:
                name = str(entry["name"])
                tensors[name] = _stored(folder, entry["file"], name, entry["dtype"] == "bfloat16")
                if "marks" in entry:
                    marks, notes = (
                        {str(kind): _stored(folder, entry[kind], name) for kind in kinds}
                        for kinds in (entry["marks"], entry.get("notes", ()))
                    )
                    tensors[name] = replace(
                        tensors[name],
                        frame=entry["frame"] and str(entry["frame"]),
                        marks=marks,
                        role=Role(entry["role"]) if "role" in entry else None,
                        notes=notes,
                        is_incidental=bool(entry.get("incidental")),
                    )
        except (KeyError, RecursionError) as error:
            raise ValueError(f"it is malformed ({error!r})") from error
    return tensors


def open_file(path: Path) -> dict[str, Tensor] | Tensor:
    """A .npz file's arrays by name, or a .npy file's one array."""
    with _reading(str(path)):
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                return _tensor(partial(_binary, path), path.stat().st_size, str(path))
        with zipfile.ZipFile(path) as archive:
            return {
                member.filename.removesuffix(".npy"): _tensor(
                    partial(_member, path, member), member.file_size, f"{path}: {member.filename}"
                )
                for member in archive.infolist()
            }


def _stored(folder: Path, file: str, label: str, bfloat16: bool = False) -> Tensor:
    path = folder / Path(file).name
    return _tensor(partial(_binary, path), path.stat().st_size, label, bfloat16)


def _tensor(opener: _Opener, size: int, label: str, bfloat16: bool = False) -> Tensor:
    with _reading(label), opener() as file:
        if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
            raise ValueError("it is not in numpy's .npy or .npz format")
        major = file.read(2)[:1]
        read_header = npy.read_array_header_1_0 if major == b"\x01" else npy.read_array_header_2_0
        shape, fortran, stored = read_header(file)
        offset = file.tell()
        if stored.kind not in "biufcSUMm" or not stored.itemsize:
            raise ValueError(f"its dtype is {stored}; pickles, records and raw bytes are not read")
        if stored.itemsize > _MAX_STRING:
            raise ValueError(f"its strings are wider than the limit of {_MAX_STRING >> 20} MiB")
        if min(shape, default=0) < 0 or math.prod(shape) * stored.itemsize != size - offset:
            raise ValueError(f"its header says {stored} {shape}, but {size - offset} bytes follow")
    names = {"U": "str", "S": "bytes"}
    dtype = "bfloat16" if bfloat16 and stored.kind == "f" else names.get(stored.kind, stored.name)
    return Tensor(shape, stored, dtype, fortran and len(shape) > 1, opener, offset, label)


def _binary(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def _member(path: Path, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(member) as file:
        yield file


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except _BAD_FILE as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise UnreadableError(f"Cannot read {label}: {reason}.") from error


def without_spares(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in outputs.items() if tensor.role is not Role.SPARE}


def without_resumed(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Leave out what a recipe's resume() gave, so that only inference remains."""
    return {name: tensor for name, tensor in outputs.items() if not name.startswith("resume.")}
