"""Makes rows that reach a forest's leaves, and that lie on the edges of its splits.

What a path asks of a slot is a set of that slot's values, kept as the bits of an integer. Paths
that can agree on every slot share a row.
"""

from random import Random
from typing import Any, Dict, Iterable, Iterator, List, Optional, Tuple

import numpy as np

from crossload_worker.sdk.trees.candidates import find_slots
from crossload_worker.sdk.trees.front import MIXED, Front

# The values that a row may have, by slot.
Demand = Dict[int, int]

_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
_MOST_WALKS = 5_000_000
_MOST_EDGES = 30_000
_ROWS_IN_A_ROUND = 500
# How many rows a path tries to share before it starts its own, and how often a leaf is aimed at.
_OPEN_ROWS = 24
_ATTEMPTS = 3


class Search:
    def __init__(self, front: Front, random: Any) -> None:
        self._front, self._forest, self._random = front, front.forest, random
        self._coin = Random(int(random.randint(2**31 - 1)))
        self._slots = find_slots(front, random)
        self._width = len(front.base)
        self._slot_of = {f: n for n, slot in enumerate(self._slots) for f in slot.features}
        self._sides: Dict[int, Tuple[int, int, int]] = {}
        self._reached = np.zeros(len(self._forest.left), bool)
        limits = _MOST_ROWS, _MOST_CELLS // self._width, _MOST_WALKS // len(self._forest.roots)
        self._budget = max(min(limits), _ROWS_IN_A_ROUND)

    def run(self) -> Any:
        rows = [self._fill(64)]
        rows = [rows[0][self._visit(rows[0])[0]], *self._for_leaves()]
        spare = min(self._budget // 4, max(sum(map(len, rows)), 2000))
        for demands in (self._at_edges(), self._with_odd_values()):
            packed = self._pack(demands, spare)
            for start in range(0, len(packed), _ROWS_IN_A_ROUND):
                matrix = self._realize(packed[start : start + _ROWS_IN_A_ROUND])
                rows.append(matrix[self._front.encode(matrix)[1]])
            spare //= 4
        return np.vstack(rows)

    def _for_leaves(self) -> Iterator[Any]:
        left = self._budget
        reachable = self._forest.reachable()
        for _ in range(_ATTEMPTS):
            leaves = self._random.permutation(np.flatnonzero(reachable & ~self._reached))
            aimed = leaves[: 10 * left].tolist()
            demands = (self._demand(leaf) for leaf in aimed if not self._reached[leaf])
            while left > 0:
                packed = self._pack(demands, min(left, _ROWS_IN_A_ROUND))
                if not packed:
                    break
                matrix = self._realize(packed)
                left -= len(matrix)
                yield matrix[self._visit(matrix)[1]]

    def _at_edges(self) -> Iterator[Optional[Demand]]:
        """Ask for the values at which each split changes its mind, in a row that comes to it."""
        for node in self._random.permutation(self._forest.splits)[:_MOST_EDGES].tolist():
            demand = self._demand(node)
            slot, left, _ = self._split(node)
            usual = (1 << self._slots[slot].usual_count) - 1
            turns = (left ^ (left >> 1)) & (usual >> 1)
            # The threshold itself may be a third value, beside the two that a float32 can hold.
            edges = turns | turns << 1 | self._on_threshold(node)
            edges &= demand.get(slot, usual) if demand is not None else 0
            for _ in range(3):
                if edges and demand is not None:
                    bit = 1 << self._pick(edges)
                    edges ^= bit
                    yield {**demand, slot: bit}

    def _on_threshold(self, node: int) -> int:
        slot = self._slots[self._split(node)[0]]
        usual, threshold = slot.values[: slot.usual_count], self._forest.threshold[node]
        place = int(np.searchsorted(usual, threshold))
        return 1 << place if place < len(usual) and usual[place] == threshold else 0

    def _with_odd_values(self) -> Iterator[Optional[Demand]]:
        """Ask for an unknown and a missing value at each split, which has its own way for them."""
        for node in self._random.permutation(self._forest.splits)[:_MOST_EDGES].tolist():
            number = self._split(node)[0]
            slot = self._slots[number]
            for place in range(slot.usual_count, len(slot.values)):
                demand = self._demand(node)
                if demand is not None and demand.get(number, -1) >> place & 1:
                    yield {**demand, number: 1 << place}

    def _split(self, node: int) -> Tuple[int, int, int]:
        """Give a split's slot, and the values that go left and right."""
        if node not in self._sides:
            feature = self._forest.feature.item(node)
            slot = self._slot_of[feature]
            values = self._slots[slot].features[feature]
            flags = self._forest.goes_left(np.array([node]), values)
            left = int.from_bytes(np.packbits(flags[::-1]).tobytes(), "big") >> (-len(flags) % 8)
            self._sides[node] = slot, left, left ^ ((1 << len(flags)) - 1)
        return self._sides[node]

    def _demand(self, node: int) -> Optional[Demand]:
        """Give what a row needs to come to a node, or None if no values will do."""
        demand: Demand = {}
        for above, goes_left in self._forest.path(node):
            slot, left, right = self._split(above)
            demand[slot] = demand.get(slot, -1) & (left if goes_left else right)
        return demand if all(demand.values()) else None

    def _pack(self, demands: Iterable[Optional[Demand]], most: int) -> List[Demand]:
        # Mixed features depend on each other, so that what agrees here may not in a row.
        tries = 0 if (self._front.owner == MIXED).any() else _OPEN_ROWS
        rows: List[Demand] = []
        for demand in filter(None, demands):
            for row in rows[len(rows) - min(tries, len(rows)) :]:
                if all(row.get(slot, -1) & bits for slot, bits in demand.items()):
                    row.update({slot: row.get(slot, -1) & bits for slot, bits in demand.items()})
                    break
            else:
                rows.append(demand)
            if len(rows) >= most:
                break
        return rows

    def _fill(self, count: int) -> Any:
        matrix = np.tile(self._front.base, (count, 1))
        for place, slot in enumerate(self._slots[: self._width]):
            if slot.usual_count:
                matrix[:, place] = slot.values[self._random.randint(slot.usual_count, size=count)]
        return matrix

    def _realize(self, demands: List[Demand]) -> Any:
        aims = np.full((len(demands), len(self._slots) - self._width), np.nan)
        cells = np.hstack([self._fill(len(demands)), aims])
        is_held = np.zeros(cells.shape, bool)
        for row, demand in enumerate(demands):
            for number, bits in demand.items():
                slot = self._slots[number]
                usual = bits & ((1 << slot.usual_count) - 1)
                cells[row, number] = slot.values[self._pick(usual or bits)]
                is_held[row, number] = True
        matrix, aims = cells[:, : self._width], cells[:, self._width :]
        return self._front.solve(matrix, aims, is_held) if aims.size else matrix

    def _pick(self, bits: int) -> int:
        """Give the place of one of the bits that are set."""
        start = self._coin.randint((bits & -bits).bit_length() - 1, bits.bit_length() - 1)
        rest = bits >> start
        return start + (rest & -rest).bit_length() - 1

    def _visit(self, matrix: Any) -> Tuple[Any, Any]:
        """Mark the leaves that rows reach. Tell which rows are taken, and which reach a new one."""
        features, taken = self._front.encode(matrix)
        is_new = np.zeros(len(matrix), bool)
        walked = (row for leaves in self._forest.apply(features[taken]) for row in leaves)
        for place, leaves in zip(np.flatnonzero(taken), walked):
            is_new[place] = not self._reached[leaves].all()
            self._reached[leaves] = True
        return taken, is_new
