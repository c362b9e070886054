"""The scenarios that a compile cache can be put through."""

from dataclasses import dataclass

from crossload.core.steps import CacheExpectation


@dataclass(frozen=True)
class Kind:
    warm: CacheExpectation
    # The setting that it cannot do without.
    needs: str | None = None
    # The warm run must give other numbers than the cold one.
    alters: bool = False
    # Two recipes run in one process.
    both: bool = False


PLAIN = "warm"
KINDS = {
    PLAIN: Kind(CacheExpectation.HIT),
    "loaded-weights": Kind(CacheExpectation.HIT),
    "moved-cwd": Kind(CacheExpectation.HIT),
    "new-weights": Kind(CacheExpectation.EITHER, alters=True),
    "new-shape": Kind(CacheExpectation.EITHER, alters=True),
    "new-constant": Kind(CacheExpectation.EITHER, "variables", alters=True),
    "other-model": Kind(CacheExpectation.MISS, "recipe", alters=True),
    "two-models": Kind(CacheExpectation.HIT, "recipe", both=True),
    "swapped-models": Kind(CacheExpectation.EITHER, "recipe", both=True),
    "truncated": Kind(CacheExpectation.MISS),
    "parameter-server": Kind(CacheExpectation.HIT),
}
