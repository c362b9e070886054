"""Finds the writers that `{stored: ...}` stands for."""

from collections import Counter
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from crossload.core.matrix import Case, PublishedArtifact, PublishedWriter
from crossload.environments.versions import parse_version
from crossload.store.published import Published
from crossload.util.errors import UsageError

ANY = "*"


def with_stored(case: Case, published: Published, store: str, required: bool) -> Case:
    every = published.records(case.name)
    records = [record for record in every if any(_holds(record, wanted) for wanted in case.stored)]
    if required and not records:
        writers = ", ".join(sorted({record.writer for record in every})[:10])
        hint = f"Its writers are {writers}." if every else "`crossload write --publish` adds one."
        ranges = "" if ANY in case.stored else f" within {' or '.join(case.stored)}"
        raise UsageError(
            f"{case.location}: {store} has no artifact of `{case.name}`{ranges}. {hint}"
        )
    # Among all of them, so that a writer's name does not depend on the range.
    distinct = {(record.format, record.writer, record.digest) for record in every}
    counts = Counter((format_name, writer) for format_name, writer, _ in distinct)
    live = {writer.name for writer in case.writers}
    found = {}
    for record in sorted(records, key=_order):
        name = record.writer
        if counts[record.format, name] > 1 or name in live:
            name += f"@{record.digest[:8]}"
        version = parse_version(record.versions.get(record.package) or "")
        declared = {record.package: version} if record.package else {}
        found[record.format, name] = PublishedWriter(name, record, declared)
    return replace(case, stored_writers=tuple(found.values()))


def _holds(record: PublishedArtifact, wanted: str) -> bool:
    if wanted == ANY or record.damage:
        return True
    version = parse_version(record.versions.get(record.package) or "")
    return bool(version and SpecifierSet(wanted).contains(version.base_version))


def _order(record: PublishedArtifact) -> tuple[object, ...]:
    version = parse_version(record.versions.get(record.package) or "")
    # Of two with the same files, the later counts. That is the one which says how to load them.
    says_how = record.model is not None
    return record.format, version is None, version or 0, record.writer, record.digest, says_how
