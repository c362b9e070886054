"""Reads matrix.yaml. Every error names its line, and is raised before anything is built."""

import os
import re
from pathlib import Path

from crossload.config.cases import read_cases
from crossload.config.environments import read_environments
from crossload.core.matrix import Known, Matrix
from crossload.core.verdicts import Verdict
from crossload.environments.locks import Locks
from crossload.util.yaml_nodes import Node, parse

_WAIVABLE = [verdict.value for verdict in Verdict if verdict.is_failure or verdict.is_error]


def load(path: Path, locks: Locks | None = None) -> Matrix:
    """`locks` holds the releases that `versions: {last: N}` stands for."""
    path = Path(os.path.abspath(path))
    root = parse(path)
    sections = root.keys(["environments", "defaults", "cases", "known", "store"])
    root.require(sections, "environments", "cases")
    environments = read_environments(sections["environments"], locks or Locks(path.parent))
    cases = read_cases(sections["cases"], sections.get("defaults"), environments)
    known = tuple(map(_known, sections["known"].each())) if "known" in sections else ()
    return Matrix(
        path, environments, cases, known, _store(sections["store"]) if "store" in sections else None
    )


def _store(node: Node) -> str:
    if "://" not in node.text():
        return str(node.location())
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", node.text()):
        node.fail("`store` must be s3://BUCKET/PREFIX, or a folder.")
    return node.text()


def _known(node: Node) -> Known:
    settings = node.keys(["cells", "verdict", "message", "reason", "until"])
    node.require(settings, "cells", "verdict", "reason")
    if not settings["cells"].each():
        settings["cells"].fail("`cells` is empty.")
    return Known(
        cells=tuple(item.text() for item in settings["cells"].each()),
        verdict=Verdict(settings["verdict"].choice(_WAIVABLE, "failure")),
        reason=settings["reason"].text(),
        place=settings["cells"].place,
        message=settings["message"].text() if "message" in settings else "",
        until=settings["until"].day() if "until" in settings else None,
    )
