"""Text, as a model's input and as its output."""

from typing import Any, Dict, List, Optional, Sequence

import numpy as np

from crossload_worker.sdk import tables
from crossload_worker.sdk.signatures import InputError

# For a model of text that is given no inputs.
_SENTENCES = (
    "The parcel left Lisbon on 3 March, and Anna signed for it two days later.",
    "It's fine, don't worry: we'll refund the $1,249.50 (order #20481).",
    "¿Dónde está la estación? Grüße aus München! 東京は晴れです。",
    "terrible  service , would NOT recommend",
)


def sample(random: Any) -> Dict[str, Any]:
    return {"text": np.array(_SENTENCES)}


def columns(inputs: Any) -> List[List[str]]:
    """Give the inputs that are text, and pass over the others."""
    found = []
    for name, values in inputs.items():
        cells = values.tolist() if tables.is_frame(inputs) else np.ravel(values).tolist()
        texts = [cell for cell in cells if isinstance(cell, str)]
        if texts and len(texts) < len(cells):
            raise InputError(f"{name} is text, but {len(cells) - len(texts)} rows have none.")
        if texts:
            found.append(texts)
    return found


def one_column(inputs: Any) -> List[str]:
    found = columns(inputs)
    if len(found) != 1:
        raise InputError(f"the model takes one column of text, and the inputs have {len(found)}.")
    return found[0]


def token_notes(
    pieces: Sequence[Sequence[str]], margins: Optional[Sequence[Sequence[float]]] = None
) -> Dict[str, Any]:
    """Make the notes of an output of text, from which a report tells where it starts to differ.

    A margin is how far the best token's score was above the next one's.
    """
    notes = {"tokens": pad(pieces, "")}
    if margins is not None:
        notes["margins"] = pad(margins, np.nan)
    return notes


def pad(rows: Sequence[Sequence[Any]], filler: Any, width: int = 0) -> Any:
    width = max([width, 1, *map(len, rows)])
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows])
