"""What the host knows of OpenVINO's IR."""

import re
from dataclasses import replace
from pathlib import Path

from crossload.plugin import (
    RELEASE,
    Candidate,
    Format,
    Model,
    OptionValues,
    Plugin,
    Provenance,
    Recogniser,
)


def _sniff(candidate: Candidate) -> str | None:
    opening = rb'(<\?xml[^>]*>\s*)?<net\s[^>]*version="\d+"[^>]*>\s*<layers>'
    return "openvino" if candidate.starts_with(opening) else None


def _locate(model: Model, given: Path, options: OptionValues) -> Model:
    return replace(model, beside=(model.path.with_suffix(".bin"),))


def _read(model: Model, found: Provenance) -> None:
    if match := re.search(rb'<Runtime_version value="' + RELEASE, model.path.read_bytes()):
        found.packages["openvino"] = match[1].decode()


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="openvino",
            worker="ir",
            file="model.xml",
            framework="openvino",
            saves=False,
            locate=_locate,
            provenance=_read,
        )
    ],
    recognisers=[Recogniser(_sniff)],
)
