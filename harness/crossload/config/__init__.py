"""Reads matrix.yaml. Every error names its line, and is raised before anything is built."""

import os
import re
from pathlib import Path

from crossload.config.cases import read_cases
from crossload.config.environments import read_environments
from crossload.config.listed import Resolver
from crossload.core.matrix import Matrix
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.environments.locks import LockStore
from crossload.util.yaml_nodes import Node, parse

_WAIVABLE = [verdict.value for verdict in Verdict if verdict.is_failure or verdict.is_error]


def load(path: Path, resolver: Resolver | None = None) -> Matrix:
    """It only reads files. Whatever else has to be found out, the resolver does."""
    path = Path(os.path.abspath(path))
    root = parse(path)
    sections = root.keys(["environments", "defaults", "cases", "known", "store"])
    root.require(sections, "environments", "cases")
    resolver = resolver or Resolver(LockStore(path.parent))
    environments = read_environments(sections["environments"], resolver)
    cases = read_cases(sections["cases"], sections.get("defaults"), environments)
    known = tuple(map(_known, sections["known"].each())) if "known" in sections else ()
    return Matrix(
        path, environments, cases, known, _store(sections["store"]) if "store" in sections else None
    )


def _store(node: Node) -> str:
    if "://" not in node.text():
        return str(node.as_path())
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", node.text()):
        node.fail("`store` must be s3://BUCKET/PREFIX, or a folder.")
    return node.text()


def _known(node: Node) -> Waiver:
    settings = node.keys(["cells", "verdict", "message", "reason", "until"])
    node.require(settings, "cells", "verdict", "reason")
    if not settings["cells"].each():
        settings["cells"].fail("`cells` is empty.")
    return Waiver(
        cells=tuple(item.text() for item in settings["cells"].each()),
        verdict=Verdict(settings["verdict"].choice(_WAIVABLE, "failure")),
        reason=settings["reason"].text(),
        location=settings["cells"].location,
        message=settings["message"].text() if "message" in settings else "",
        until=settings["until"].day() if "until" in settings else None,
    )
