"""Lay a graph out in columns, after Sugiyama, Tagawa and Toda (1981).

Every box has a place of its own in one column, and a link gets one in each column that it passes,
so no box covers another box or a link. A link that goes back also gets one in the columns of its
two ends, where it turns. Lengths are in inches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

_SWEEPS = 8
_LINK_HEIGHT = 0.09


class Box(NamedTuple):
    column: int
    width: float
    height: float


@dataclass(frozen=True)
class Placement:
    """The given boxes and then the links' own, their heights `y`, and the boxes along each link."""

    boxes: list[Box]
    y: list[float]
    chains: list[list[int]]

    @property
    def height(self) -> float:
        return max(y + box.height / 2 for y, box in zip(self.y, self.boxes, strict=True))

    @property
    def widths(self) -> list[float]:
        """The width of each column."""
        widths = [0.0] * (max(box.column for box in self.boxes) + 1)
        for box in self.boxes:
            widths[box.column] = max(widths[box.column], box.width)
        return widths


def place(given: Sequence[Box], links: Sequence[tuple[int, int]]) -> Placement:
    """Order each column so that few `links` cross, and then straighten them."""
    boxes, chains = list(given), []
    for first, last in links:
        begin, end = boxes[first].column, boxes[last].column
        passed = range(begin + 1, end) if end > begin else range(begin, end - 1, -1)
        chains.append([first, *range(len(boxes), len(boxes) + len(passed)), last])
        boxes += [Box(column, 0.0, _LINK_HEIGHT) for column in passed]
    columns: list[list[int]] = [[] for _ in range(max(box.column for box in boxes) + 1)]
    for index, box in enumerate(boxes):
        columns[box.column].append(index)
    left: list[list[int]] = [[] for _ in boxes]
    right: list[list[int]] = [[] for _ in boxes]
    for chain in chains:
        for pair in pairwise(chain):
            a, b = sorted(pair, key=lambda index: boxes[index].column)
            right[a].append(b)
            left[b].append(a)
            if boxes[a].column == boxes[b].column:
                right[b].append(a)
                left[a].append(b)
    columns = _untangled([column for column in columns if column], left, right)
    neighbours = [a + b for a, b in zip(left, right, strict=True)]
    for chain in (chain for chain in chains if len(chain) > 2):
        # A long link runs level, from its first box on, instead of climbing in steps.
        neighbours[chain[0]] += chain[1:-1]
        for box in chain[1:-1]:
            neighbours[box] = chain[:-1]
    return Placement(boxes, _heights(boxes, columns, neighbours), chains)


def _untangled(
    columns: list[list[int]], left: list[list[int]], right: list[list[int]]
) -> list[list[int]]:
    """Sweep to and fro, sorting each column by its neighbours' mean place, and keep the best."""
    rank = {box: (i + 0.5) / len(column) for column in columns for i, box in enumerate(column)}
    tried = []
    for sweep in range(_SWEEPS):
        near, order = (right, columns[::-1]) if sweep % 2 else (left, columns)
        for column in order:
            mean = {box: fmean(rank[other] for other in near[box] or [box]) for box in column}
            column.sort(key=mean.__getitem__)
            rank.update((box, (i + 0.5) / len(column)) for i, box in enumerate(column))
        steps = ([(rank[a], rank[b]) for a in column for b in right[a]] for column in columns)
        crossings = sum(
            (a - c) * (b - d) < 0 for step in steps for (a, b), (c, d) in combinations(step, 2)
        )
        tried.append((crossings, [list(column) for column in columns]))
    return min(tried, key=lambda pair: pair[0])[1]


def _heights(
    boxes: list[Box], columns: list[list[int]], neighbours: list[list[int]]
) -> list[float]:
    """Move each box towards its neighbours, as far as the order and the sizes allow."""
    sizes, y = np.array([box.height for box in boxes]), np.zeros(len(boxes))
    packed = [np.cumsum(sizes[column]) - sizes[column] / 2 for column in columns]
    room = 1.1 * max(sizes[column].sum() for column in columns)
    for column, least in zip(columns, packed, strict=True):
        y[column] = least * room / sizes[column].sum()
    for _ in range(2 * _SWEEPS):
        for column, least in zip(columns, packed, strict=True):
            wanted = np.array([y[neighbours[box] or [box]].mean() for box in column])
            slack = isotonic_regression(wanted - least).x
            y[column] = least + np.clip(slack, 0, room - sizes[column].sum())
    return (y - (y - sizes / 2).min()).tolist()
