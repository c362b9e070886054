"""What the host knows of XGBoost's formats."""

import re
import struct
from collections.abc import Mapping
from functools import partial

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    KnownChange,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    Rewrite,
    Suite,
)

_OPENINGS = {
    "xgboost-json": rb'\{\s*"learner"|\{\s*"version"[^{]*"learner"',
    "xgboost-ubj": rb"\{.{2,9}learner\{",
    "xgboost-binary": rb"(binf)?.{136,200}\0{7}(gbtree|gblinear|dart)",
}
_VERSIONS = {
    "xgboost json": rb'"version"\s*:\s*\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]',
    "xgboost ubj": rb"version\[#L\0{7}\x03[iU](.)[iU](.)[iU](.)",
}


def _sniff(candidate: Candidate) -> str | None:
    return next((name for name, start in _OPENINGS.items() if candidate.starts_with(start)), None)


def _read_version(matches: Mapping[str, re.Match[bytes]], found: Provenance) -> None:
    if "xgboost" not in found.packages:
        return
    if text := matches.get("xgboost json"):
        found.packages["xgboost"] = b".".join(text.groups()).decode()
    elif binary := matches.get("xgboost ubj"):
        found.packages["xgboost"] = ".".join(str(ord(part)) for part in binary.groups())


def _read_tail(model: Model, found: Provenance) -> None:
    tail = Candidate(model.path).message.data[-256:]
    matches = {name: re.search(pattern, tail, re.DOTALL) for name, pattern in _VERSIONS.items()}
    _read_version({name: match for name, match in matches.items() if match}, found)
    # Its attributes come first.
    if b"scikit_learn" in Candidate(model.path).head:
        found.packages["scikit-learn"] = None


def _read_header(model: Model, found: Provenance) -> None:
    header = Candidate(model.path).head.removeprefix(b"binf").ljust(28, b"\0")
    # Before 1.0 these are reserved, and there never was a patch number.
    major, minor = struct.unpack_from("<II", header, 20)
    found.packages["xgboost"] = f"{major}.{minor}.*" if major else None
    # Its attributes come last. Before 1.0 they do not name the wrapper.
    mark = b"scikit_learn" if major else b"best_iteration"
    if mark in Candidate(model.path).message.data[-8192:]:
        found.packages["scikit-learn"] = None


_format = partial(Format, framework="xgboost", worker="booster_file", provenance=_read_tail)

PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        _format(name="xgboost-json", file="model.json"),
        _format(name="xgboost-ubj", file="model.ubj"),
        _format(name="xgboost-binary", worker="binary_file", saves=False, provenance=_read_header),
    ],
    recognisers=[Recogniser(_sniff, 13)],
    pickled=[
        Pickled(
            module="xgboost",
            distribution="xgboost",
            priority=10,
            patterns=_VERSIONS,
            read=_read_version,
        )
    ],
    adapters=[Adapter(name="xgboost", worker="adapter", module="xgboost")],
    suites=[
        Suite(
            name="xgboost",
            worker="suite",
            formats=["xgboost-json", "xgboost-ubj", "pickle"],
            unit="objectives, boosters and wrappers",
        )
    ],
    changes=[
        KnownChange(
            package="xgboost",
            since="3.1",
            what="XGBoost 3.1 dropped the binary format, and reads only JSON and UBJSON",
            symptom=r"binary format has been deprecated|Check failed: str\[0\] == '\{'",
        )
    ],
    rewrites=[
        Rewrite(
            worker="plain_base_score",
            formats=["xgboost-json"],
            symptom="out of tolerance",
            what="write its base_score as one number, as releases before 3.1 do",
        )
    ],
    warning_prefixes=[r"\[[\d:]+\] WARNING: "],
)
