"""Names become parts of cell ids, folders and image tags, so they are kept plain."""

import re
from collections import Counter
from collections.abc import Sequence

from crossload.util.hashing import hash_value
from crossload.util.yaml_nodes import Node


def checked_name(node: Node) -> str:
    name = node.text()
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}", name):
        node.fail(
            f"`{name}` is not a valid name. Use up to 100 letters, digits, `.`, `_` and `-`, "
            "and do not start with `.` or `-`."
        )
    return name


def as_name(text: str) -> str:
    """The nearest valid name to a file's."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", text).lstrip(".-")[:100] or "model"


def distinct_names(texts: Sequence[str]) -> list[str]:
    """Where two would come to the same name, one that lost something gets its text's hash."""
    counts = Counter(map(as_name, texts))
    return [
        f"{as_name(text)[:91]}-{hash_value(text)[:8]}"
        if counts[as_name(text)] > 1 and as_name(text) != text
        else as_name(text)
        for text in texts
    ]
