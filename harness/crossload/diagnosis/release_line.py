"""One package's releases, what is known of each, and which to try next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from packaging.version import Version


@dataclass
class ReleaseLine:
    """The releases from the baseline to the newest. Some lower one is good, and the last is bad."""

    releases: Sequence[Version]
    good: set[Version] = field(default_factory=set)
    bad: set[Version] = field(default_factory=set)
    # They cannot be installed, or gave no answer.
    stepped_over: set[Version] = field(default_factory=set)

    @property
    def newest_good(self) -> Version:
        return max(self.good)

    @property
    def first_bad(self) -> Version:
        return min(version for version in self.bad if version > self.newest_good)

    @property
    def untried(self) -> list[Version]:
        """Those that would be an improvement, if they were good."""
        known = self.bad | self.stepped_over
        return [v for v in self.releases if v > self.newest_good and v not in known]

    def next_to_narrow(self) -> Version | None:
        """Halve the minor series first, since a break mostly comes with the start of one."""
        between = [version for version in self.untried if version < self.first_bad]
        if not between:
            return None
        starts_series = between[0].release[:2] != self.newest_good.release[:2]
        if starts_series and not self._series_ends(between):
            return between[0]
        return self._middle(between)

    def next_to_sweep(self) -> Version | None:
        """Look above the boundary for a release that is good again, in the widest gap."""
        untried = set(self.untried)
        runs = groupby(self.releases, untried.__contains__)
        gaps = [list(run) for is_untried, run in runs if is_untried]
        if not gaps:
            return None
        return self._middle(max(gaps, key=lambda g: (len(self._series_ends(g)), len(g), g[0])))

    def _middle(self, versions: Sequence[Version]) -> Version:
        choices = self._series_ends(versions) or versions
        return choices[len(choices) // 2]

    def _series_ends(self, versions: Sequence[Version]) -> list[Version]:
        """A series' last patch has all of its fixes, and so is its likeliest to be good."""
        last = {version.release[:2]: version for version in self.releases}
        return [version for version in versions if last[version.release[:2]] == version]
