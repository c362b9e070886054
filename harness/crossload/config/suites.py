"""A case's `suite`, `include` and `exclude`."""

from collections.abc import Mapping
from dataclasses import replace

from crossload.catalogue.suites import SUITES
from crossload.core.matrix import Case
from crossload.core.suites import SuiteChoice
from crossload.util.yaml_nodes import Node

KEYS = ("suite", "include", "exclude")
# A suite makes its own models.
OTHER_SOURCES = ("recipe", "model", "code", "files", "cache")


def with_suite(case: Case, settings: Mapping[str, Node]) -> Case:
    suite = SUITES[settings["suite"].choice(list(SUITES), "suite")]
    if case.stored:
        settings["writers"].fail("a suite's writers list its members, so they cannot be `stored`.")
    if not case.writers:
        settings["writers"].fail("a suite needs a writer, to list its members.")

    def each(key: str) -> list[Node]:
        return settings[key].each() if key in settings else []

    formats = [item.choice(suite.formats, "format of this suite") for item in each("formats")]
    include, exclude = (tuple(item.text() for item in each(key)) for key in KEYS[1:])
    return replace(
        case,
        formats=tuple(dict.fromkeys(formats or suite.formats)),
        suite=SuiteChoice(suite.name, include, exclude),
    )
