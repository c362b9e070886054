"""What the search for safe versions needs of the engine, and what it gets back."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from packaging.version import Version

from crossload.util.errors import CrossloadError

Versions = Mapping[str, Version]


@dataclass(frozen=True)
class Failure:
    # Equal for two failures that are the same break.
    signature: Hashable
    # The packages that the model loads, the likeliest to blame first.
    suspects: Sequence[str]
    # False if the model could not be tried at all.
    is_answer: bool = True


class Bench(Protocol):
    """Where sets of versions are resolved and run."""

    def resolve(self, pins: Versions, ceilings: Versions) -> Versions | None:
        """Give the newest set with these pins and under these ceilings, if there is one."""

    def releases(self, package: str) -> Sequence[Version]: ...

    def loads(self, model: str) -> Collection[str]: ...

    def run(self, versions: Versions, models: Sequence[str]) -> Mapping[str, Failure | None]: ...


class NoSafeSet(CrossloadError):
    """The text says why."""


@dataclass
class Trial:
    versions: Versions
    results: dict[str, Failure | None] = field(default_factory=dict)

    def has_passed(self, model: str) -> bool:
        return model in self.results and not self.results[model]
