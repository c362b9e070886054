"""Words an error so that it can be shared with those who may not see the inputs."""

import re
from typing import Any, Callable, List, Set

_WORD = re.compile(r"(\w+)(\.\.\.)?")
# Each gives a copy of the inputs that the model was given.
_sources: List[Callable[[], Any]] = []


def withhold(load_inputs: Callable[[], Any]) -> None:
    _sources.append(load_inputs)


def without_inputs(message: str) -> str:
    """Its first line, without its numbers and without any word that the inputs hold."""
    if not _sources:
        return message
    kind, colon, text = message.partition("\n")[0].partition(": ")
    try:
        private = {word for load in _sources for word in _words(load())}
    except Exception:  # Decoding them may be the very thing that failed.
        return kind

    def masked(match: Any) -> str:
        # A frame shows only the start of a long value.
        is_private = match.group(2) or match.group(1)[0].isdigit()
        return "#" if is_private or match.group(1).casefold() in private else str(match.group(0))

    return kind + colon + _WORD.sub(masked, text)


def _words(inputs: Any) -> Set[str]:
    columns = [values for _, values in inputs.items() if values.dtype.kind in "OUST"]
    texts = (str(cell) for values in columns for cell in getattr(values, "flat", values))
    # A message can quote a text as repr() or ascii() writes it.
    spellings = (spelling for text in set(texts) for spelling in (text, repr(text), ascii(text)))
    return {word.casefold() for text in spellings for word, _ in _WORD.findall(text)}
