"""Searches a pickle's bytes for what it names. It is never unpickled.

pickletools cannot be used: joblib puts raw arrays between the opcodes.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_START = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\r?\n\w+\r?\n|\([dl]p\d+\r?\n")
_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": lambda: zlib.decompressobj(wbits=31),
    **dict.fromkeys((b"x\x01", b"x^", b"x\x9c", b"x\xda"), zlib.decompressobj),
    b"BZ": bz2.BZ2Decompressor,
    b"\xfd7": lzma.LZMADecompressor,
    b"]\x00": lzma.LZMADecompressor,
}
LZ4 = b"\x04\x22\x4d\x18"
_CHUNK = 1 << 20
# No match is longer than this.
_OVERLAP = 256
# The first estimator's classes and version come long before.
_MAX_SEARCHED = 256 << 20
_NAME = rb"((?:[\w.]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){1,120})"
# Up to protocol 3: GLOBAL, two lines, and a PUT or a tuple. The `c` is no opcode's argument.
_GLOBAL = re.compile(rb"c(?<![^qh][qh]c)%b\r?\n%b\r?\n[pqr()]" % (_NAME, _NAME))
# From 4 on: two strings and STACK_GLOBAL. One that came before is only referred to.
_STACK_GLOBAL = re.compile(
    rb"\x8c.%b\x94(?:\x95.{8})?(?:(?:\x8c.%b\x94|h.|j.{4})(?:\x95.{8})?)?\x93" % (_NAME, _NAME),
    re.DOTALL,
)


def is_pickle(path: Path) -> bool:
    return bool(_START.match(next(_content(path), b"")))


def is_compressed(head: bytes) -> bool:
    return head[:2] in _DECOMPRESSORS


def search_pickle(path: Path, patterns: dict[str, bytes]) -> dict[str, re.Match[bytes]]:
    """Find the first match of each pattern that has one."""
    found = dict[str, re.Match[bytes]]()
    tail = b""
    for chunk in _content(path):
        window = tail + chunk
        for name, pattern in patterns.items():
            if name not in found and (match := re.search(pattern, window, re.DOTALL)):
                found[name] = match
        if len(found) == len(patterns):
            break
        tail = window[-_OVERLAP:]
    return found


def list_globals(path: Path) -> set[tuple[str, str]]:
    """Find the classes and functions that a file names, as `find_globals` gives them."""
    found = set[tuple[str, str]]()
    tail = b""
    for chunk in _content(path):
        window = tail + chunk
        found.update(find_globals(window))
        tail = window[-_OVERLAP:]
    return found


def find_globals(content: bytes) -> Iterator[tuple[str, str]]:
    """Give each as its module and its name. One that the pickle only refers back to is empty."""
    for match in (*_GLOBAL.finditer(content), *_STACK_GLOBAL.finditer(content)):
        first, second = (part.decode(errors="replace") for part in match.groups(b""))
        is_name_alone = not second and match.end() - match.end(1) in (2, 11)
        yield ("", first) if is_name_alone else (first, second)


def _content(path: Path) -> Iterator[bytes]:
    # What cannot be decompressed is for the framework to refuse, in its own words.
    with path.open("rb") as file, suppress(OSError, EOFError, zlib.error, lzma.LZMAError):
        start = _DECOMPRESSORS.get(file.read(2))
        decompressor = start() if start else None
        total = 0
        file.seek(0)
        while total < _MAX_SEARCHED and (chunk := file.read(_CHUNK)):
            if decompressor:
                chunk = decompressor.decompress(chunk, _MAX_SEARCHED - total)
            total += len(chunk)
            yield chunk
