"""What the host knows of a spaCy pipeline's folder."""

import re

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    TakesText,
)


def _sniff(candidate: Candidate) -> str | None:
    return "spacy" if candidate.holds("meta.json") and candidate.holds("vocab/*") else None


def _read(model: Model, found: Provenance) -> None:
    """It records a range, which starts at the release that saved it."""
    meta = model.path / "meta.json"
    content = meta.read_bytes() if meta.is_file() else b""
    if match := re.search(rb'"spacy_version"\s*:\s*">=(\d+\.\d+\.\d+)', content):
        found.packages["spacy"] = match[1].decode()


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="spacy",
            worker="folder",
            file="model",
            framework="spacy",
            is_folder=True,
            takes_text=TakesText.ALWAYS,
            provenance=_read,
        )
    ],
    recognisers=[Recogniser(_sniff)],
    pickled=[Pickled(module="spacy", distribution="spacy", priority=52)],
    adapters=[Adapter(name="spacy", worker="adapter", module="spacy")],
)
