"""What a writer settles by trying, and its readers then follow.

A reader that tried in its turn would hide the break: it would find a way round what the service,
which has only one way, stumbles on.
"""

import json
import os
from typing import Any, Callable, Dict, Mapping, TypeVar

from crossload_worker.base import records, scope

T = TypeVar("T")
_FILE = "choices.json"

# Whether this step is the writer of a user's model.
is_writer = False
# By topic: the writer's choices, or this step's own where it has no writer.
made: Dict[str, Any] = {}
_from_writer: Dict[str, Any] = {}


def adopt(folder: str, writes: bool) -> None:
    global is_writer
    is_writer = writes
    content = records.read(os.path.join(folder, _FILE))
    if content:
        made.update(content["made"])
        _from_writer.update(made)


def is_settled(topic: str) -> bool:
    return topic in _from_writer


def save(folder: str) -> None:
    if made:
        with open(os.path.join(folder, _FILE), "w", encoding="utf-8") as file:
            json.dump({"schema": 1, "made": made}, file)


def follow(topic: str, own: T) -> T:
    """Give what the writer chose, or this step's own choice if no writer did."""
    chosen: T = made.setdefault(topic, own)
    return chosen


def first_that_works(loader: str, ways: Mapping[str, Callable[[], T]]) -> T:
    """Load in the first way that the writer can. Each is named by what it passes, usual first."""
    usual = next(iter(ways))
    names = list(ways) if is_writer else [made.get(loader, usual)]
    errors = []
    for name in names:
        try:
            loaded = ways[name]()
        except MemoryError:
            raise
        except Exception as error:
            errors.append(error)
            continue
        made[loader] = name
        if name != usual:
            scope.leave_out(f"{loader}'s defaults, which the writer fails with: it got {name}")
        return loaded
    raise errors[0]
