"""Reads protobuf's wire format, as a server seldom has the onnx package."""

from typing import Iterator, List, Tuple

_VARINT = 0
_SIZED = 2
_FIXED_SIZES = {1: 8, 5: 4}


def values(message: memoryview, number: int) -> List[memoryview]:
    """Give views of a field's bytes, through which they can be changed in place."""
    return [value for field, value in _fields(message) if field == number]


def texts(message: memoryview, number: int) -> List[str]:
    return [bytes(value).decode() for value in values(message, number)]


def integer(message: memoryview, number: int) -> int:
    return next((_varint(value, 0)[0] for value in values(message, number)), 0)


def _fields(message: memoryview) -> Iterator[Tuple[int, memoryview]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == _SIZED:
            size, at = _varint(message, at)
        elif tag & 7 == _VARINT:
            size = _varint(message, at)[1] - at
        else:
            size = _FIXED_SIZES[tag & 7]
        yield tag >> 3, message[at : at + size]
        at += size


def _varint(message: memoryview, at: int) -> Tuple[int, int]:
    value = shift = 0
    while True:
        value |= (message[at] & 0x7F) << shift
        shift += 7
        at += 1
        if message[at - 1] < 0x80:
            return value, at
