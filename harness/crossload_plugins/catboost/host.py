"""What the host knows of CatBoost's format."""

import re
from collections.abc import Mapping

from crossload.plugin import (
    RELEASE,
    Adapter,
    Candidate,
    Format,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
)

# A model records the commit that it was built from, whose summary names the release.
_VERSION = rb"Summary: (?:CatBoost )?[Rr]elease v?" + RELEASE


def _sniff(candidate: Candidate) -> str | None:
    return "catboost" if candidate.starts_with(b"CBM1") else None


def _read_file(model: Model, found: Provenance) -> None:
    if match := re.search(_VERSION, Candidate(model.path).message.data):
        found.packages["catboost"] = match[1].decode()


def _read_pickle(matches: Mapping[str, re.Match[bytes]], found: Provenance) -> None:
    if match := matches.get("catboost version"):
        found.packages["catboost"] = match[1].decode()


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="catboost",
            worker="cbm",
            file="model.cbm",
            framework="catboost",
            provenance=_read_file,
        )
    ],
    recognisers=[Recogniser(_sniff)],
    pickled=[
        Pickled(
            module="catboost",
            distribution="catboost",
            priority=30,
            patterns={"catboost version": _VERSION},
            read=_read_pickle,
        )
    ],
    adapters=[Adapter(name="catboost", worker="adapter", module="catboost")],
)
