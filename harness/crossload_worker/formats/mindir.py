"""A MindSpore graph with its weights."""

from typing import Any

import mindspore

FILE = "model.mindir"
NEEDS_SUFFIX = True


def load(path: str) -> Any:
    mindspore.set_context(mode=mindspore.GRAPH_MODE)
    return mindspore.nn.GraphCell(mindspore.load(path))
