"""Walks protocol buffers without their schemas, and without reading the weights in them."""

import mmap
from dataclasses import dataclass
from pathlib import Path

_FIXED = {1: 8, 5: 4}
_MAX_TEXT = 4096


@dataclass(frozen=True)
class Message:
    """The bytes of a message, or of a string."""

    data: mmap.mmap | bytes
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.data[self.start : min(self.end, self.start + _MAX_TEXT)].decode(
            errors="replace"
        )

    def fields(self) -> "dict[int, int | Message]":
        """The first value of each field. Empty unless all of it is a well-formed message."""
        found: dict[int, int | Message] = {}
        at = self.start
        try:
            while at < self.end:
                tag, at = self._varint(at)
                number, kind = divmod(tag, 8)
                if not number or kind not in (0, 2, *_FIXED):
                    return {}
                value, at = (0, at + _FIXED[kind]) if kind in _FIXED else self._varint(at)
                found.setdefault(number, Message(self.data, at, at + value) if kind == 2 else value)
                at += value if kind == 2 else 0
        except ValueError:
            return {}
        return found if at == self.end else {}

    def at(self, *numbers: int) -> "Message | None":
        """The first message or string along a path of fields."""
        inner = self.fields().get(numbers[0])
        if not isinstance(inner, Message):
            return None
        return inner.at(*numbers[1:]) if numbers[1:] else inner

    def _varint(self, start: int) -> tuple[int, int]:
        value = 0
        for count, byte in enumerate(self.data[start : min(start + 10, self.end)]):
            value |= (byte & 0x7F) << 7 * count
            if byte < 0x80:
                return value, start + count + 1
        raise ValueError("an unfinished number")


def open_message(path: Path | None) -> Message:
    """Map a file as one message. The mapping ends with the last reference to it."""
    if path is None:
        return Message(b"", 0, 0)
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Message(data, 0, len(data))
