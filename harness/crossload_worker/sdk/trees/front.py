"""Whatever lies between the inputs and the trees, as a black box."""

from typing import Any, Dict, List, Tuple

import numpy as np

from crossload_worker.sdk.signatures import InputError
from crossload_worker.sdk.trees.columns import Table
from crossload_worker.sdk.trees.forest import Forest

_POWERS = 10 ** np.linspace(-6, 13, 115)
# Values of every scale, among which any threshold's lies.
GRID = np.concatenate([-_POWERS[::-1], [0.0], _POWERS])
# The owner of a feature that no single column decides.
MIXED = -1
_MOST_CELLS = 20_000_000


class Front:
    """Gives the features of rows, and finds which column each feature comes from.

    `base` is a row that the model takes. `owner` has each feature's column, `is_copy` tells whether
    the feature is that column unchanged, and `movers` are the columns behind the mixed features.
    """

    def __init__(self, forest: Forest, table: Table, random: Any) -> None:
        self.forest, self.table = forest, table
        self._anchors = table.seen[:0]
        self.base = self._find_base()
        self._anchors = self._make_anchors()
        self.owner = np.full(forest.width, MIXED, int)
        self.is_copy = np.zeros(forest.width, bool)
        self.movers: List[int] = []
        self._curves: Dict[int, Any] = {}
        self._base_slopes: Any = None
        self._find_copies(random)
        if not self.is_copy.all():
            self._find_owners()

    def encode(self, matrix: Any, halvings: int = 3) -> Tuple[Any, Any]:
        """Give the features, and which rows are taken. A batch that raises is tried in halves."""
        try:
            built = self.table.build(np.vstack([matrix, self._anchors]))
            features, taken = self.forest.encode(built)
            if len(features) == len(matrix) + len(self._anchors):
                return features[: len(matrix)], taken[: len(matrix)]
        except Exception:  # The model's own code refuses a value, in any way that it likes.
            if halvings and len(matrix) > 1:
                halves = [self.encode(half, halvings - 1) for half in np.array_split(matrix, 2)]
                return np.vstack([h[0] for h in halves]), np.hstack([h[1] for h in halves])
        return np.full((len(matrix), self.forest.width), np.nan), np.zeros(len(matrix), bool)

    def sweep(self, place: int, values: Any) -> Tuple[Any, Any]:
        """Encode the base row with each of some values in one column."""
        column = self.table.columns[place]
        # These are the groups that a step takes or refuses as a whole.
        is_odd = np.isin(values, column.odd) | np.isnan(values)
        groups = np.where(is_odd, 2 + np.isnan(values), np.sign(values) * column.is_number)
        matrix = self.table.vary(self.base, place, values)
        features, taken = self.encode(matrix, 0)
        if not taken.any():
            for group in np.unique(groups):
                own = groups == group
                features[own], taken[own] = self.encode(matrix[own], 2 if column.is_number else 6)
        return features, taken

    def _find_base(self) -> Any:
        seen = self.table.seen
        usual = np.array([_usual(column.seen) for column in self.table.columns])
        filled = np.where(np.isnan(seen[:32]), usual, seen[:32])
        is_free = [column.choices is None for column in self.table.columns]
        for row in (usual, np.where(is_free, abs(usual) + 1, usual), *filled, *seen[:32]):
            if self.encode(row[None])[1][0]:
                return row
        raise InputError("the steps in front of the trees take none of the rows that were tried.")

    def _make_anchors(self) -> Any:
        """Rows with each category, for a model that codes them by those that a batch holds."""
        lists = {
            place: column.choices
            for place, column in enumerate(self.table.columns)
            if not column.is_number and column.choices is not None and 0 < len(column.choices) < 256
        }
        anchors = np.tile(self.base, (max(map(len, lists.values()), default=0), 1))
        for place, choices in lists.items():
            anchors[:, place] = np.resize(choices, len(anchors))
        return anchors if len(anchors) and self.encode(anchors, 0)[1].all() else anchors[:0]

    def _find_copies(self, random: Any) -> None:
        """Most features are copies, and one batch finds them all however many there are."""
        matrix = np.tile(self.base, (12, 1))
        scales = 10.0 ** np.arange(-3, 9)
        for place, column in enumerate(self.table.columns):
            if column.choices is None:
                values = random.uniform(1, 9, 12) * scales
                matrix[:, place] = column.fit(values if column.dtype.kind == "f" else values % 100)
        features, taken = self.encode(matrix, 0)
        places = {
            values.astype("float32").tobytes(): place
            for place, values in enumerate(matrix.T)
            if self.table.columns[place].choices is None
        }
        for feature, values in enumerate(features.T if taken.all() else ()):
            self.owner[feature] = places.get(values.astype("float32").tobytes(), MIXED)
        self.is_copy = self.owner != MIXED

    def _find_owners(self) -> None:
        """Change one column at a time, and see which features follow."""
        count = len(self.table.columns)
        grid = GRID[:: min(40, 1 + len(GRID) * count**2 // _MOST_CELLS)]
        usual = self.encode(self.base[None])[0]
        follows = np.zeros((count, self.forest.width), bool)
        for place, column in enumerate(self.table.columns[:2000]):
            values = column.fit(grid) if column.choices is None else column.choices
            features, taken = self.sweep(place, np.concatenate([values, column.odd]))
            same = np.isclose(features[taken], usual, rtol=1e-6, atol=1e-12, equal_nan=True)
            follows[place] = ~same.all(axis=0)
        is_single = (follows.sum(axis=0) == 1) & ~self.is_copy
        self.owner[is_single] = follows.argmax(axis=0)[is_single]
        moving = np.flatnonzero(follows[:, self.owner == MIXED].any(axis=1)).tolist()
        self.movers = [place for place in moving if self.table.columns[place].choices is None]

    def invert(self, aims: Dict[int, Any]) -> Dict[int, Any]:
        """Find the values of each column at which its features take the values aimed at.

        It is a bisection, of all the columns at once.
        """
        found = [self._bracket(feature, own) for feature, own in aims.items()]
        under, over, wanted, features = np.hstack([np.zeros((4, 0)), *found])
        features = features.astype(int)
        places = self.owner[features]
        rows = np.zeros(len(places), int)
        for place in np.unique(places):
            rows[places == place] = np.arange((places == place).sum())
        if not len(rows):
            return {}

        def encode(values: Any) -> Any:
            matrix = np.tile(self.base, (rows.max() + 1, 1))
            matrix[rows, places] = values
            return self.encode(matrix, 0)[0][rows, features]

        for _ in range(36):
            middle = (under + over) / 2
            is_under = encode(middle) < wanted
            under, over = np.where(is_under, middle, under), np.where(is_under, over, middle)
        # A step function, as of a discretizer, has no value in between.
        gap = 1e-5 * abs(over) * ~np.isclose(encode(over), wanted, 1e-6, 1e-9)
        sides = np.array([over - gap, over + gap])
        return {place: sides[:, places == place].ravel() for place in np.unique(places).tolist()}

    def _bracket(self, feature: int, aims: Any) -> Any:
        """Give for each aim a value at which the feature is under it, and one at which not."""
        place = self.owner[feature]
        if place not in self._curves:
            column = self.table.columns[place]
            grid = np.unique(column.fit(np.concatenate([GRID, column.seen[:64]])))
            features, taken = self.sweep(place, grid)
            own = np.flatnonzero(self.owner == place)
            self._curves[place] = grid[taken], dict(zip(own, features[taken][:, own].T))
        grid, curves = self._curves[place]
        known = ~np.isnan(curves[feature])
        at, is_under = grid[known], curves[feature][known] < aims[:, None]
        crosses = is_under[:, 1:] != is_under[:, :-1]
        which = np.flatnonzero(crosses.any(axis=1))
        if not len(which):
            return np.zeros((4, 0))
        # Of several crossings, the one nearest to the base row is the likeliest value.
        distance = abs(np.arcsinh(at[1:]) - np.arcsinh(self.base[place]))
        step = np.where(crosses[which], distance, np.inf).argmin(axis=1)
        rises = is_under[which, step]
        ends = at[step + ~rises], at[step + rises]
        return np.array([*ends, aims[which], np.full(len(which), feature)])

    def solve(self, matrix: Any, aims: Any, is_held: Any) -> Any:
        """Move rows by Newton's method until their mixed features are at their aims.

        An aim of NaN is none. `is_held` marks the cells that must stay as they are.
        """
        mixed = np.flatnonzero(self.owner == MIXED)
        wanted = ~np.isnan(aims)
        for _ in range(6 if self.movers else 0):
            features = self.encode(matrix)[0][:, mixed]
            error = np.nan_to_num(np.where(wanted, aims - features, 0))
            if (abs(error) <= 1e-5 * abs(np.nan_to_num(aims))).all():
                break
            if len(self.movers) <= 32:
                slopes, scale = self._slopes(matrix, mixed)
            else:
                # With many columns one row's slopes serve for all, as they do for a projection.
                self._base_slopes = self._base_slopes or self._slopes(self.base[None], mixed)
                slopes, scale = self._base_slopes
            slopes = slopes * wanted[:, :, None] * ~is_held[:, None, self.movers]
            gram = np.matmul(slopes, slopes.transpose(0, 2, 1))
            ridge = np.einsum("nii->ni", gram) * 1e-10 + 1e-30
            weights = np.linalg.solve(gram + ridge[:, None] * np.eye(len(mixed)), error[..., None])
            matrix[:, self.movers] += (slopes * weights).sum(axis=1) * scale
        return matrix

    def _slopes(self, matrix: Any, features: Any) -> Tuple[Any, Any]:
        """Give each feature's slope by each mover, in units of the scale that is given too."""
        scale = np.maximum(abs(np.nan_to_num(matrix[:, self.movers])), 1)
        start = self.encode(matrix)[0][:, features]
        slopes = np.zeros((len(matrix), len(features), len(self.movers)))
        for number, place in enumerate(self.movers):
            is_whole = self.table.columns[place].dtype.kind != "f"
            step = np.maximum(scale[:, number] * 1e-3, float(is_whole))
            moved = matrix.copy()
            moved[:, place] += step
            change = self.encode(moved, 0)[0][:, features] - start
            slopes[:, :, number] = change * (scale[:, number] / step)[:, None]
        return np.where(np.isfinite(slopes), slopes, 0), scale


def _usual(values: Any) -> float:
    present = np.sort(values[~np.isnan(values)])
    return float(present[len(present) // 2]) if len(present) else np.nan
