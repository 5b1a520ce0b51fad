"""Algorithms 3 and 6: push down the paths that would lead in the target's place."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...models.plan import Plan, steady_plan
from ...models.rules import PathTable
from ...models.types import Floats
from ..request import Request
from .pushes import Ledger, lead, require_paths

MAX_PATHS = 1000
_WANTED_LEAD = 0.3
"""In units of B. Algorithm 6 counts a path that comes this close to the target as a rival."""


def interference_plans(request: Request) -> Iterator[Plan]:
    """A plan for each target that leads every path after the warm start, the lowest first."""
    problem = request.problem
    require_paths(problem, MAX_PATHS)
    ledger = Ledger(problem)
    for target in ledger.targets(request):
        if leads_after_warm_start(ledger, target, request.margin):
            table = cleared(ledger, target)
            yield steady_plan(problem, PathTable(table), problem.paths.routes[target])


def leads_after_warm_start(ledger: Ledger, target: int, margin: float) -> bool:
    """Whether Algorithm 3 leaves the target ahead of every path by `margin`.

    Most targets are settled sooner, by a rival that they cannot pass with the whole budget.
    """
    rival, margin = ledger.best, margin - ledger.problem.tolerance
    for _ in range(3):
        values = ledger.perceived(ledger.pushes(ledger.on(target) - ledger.on(rival)))
        if rival != target and values[target] - values[rival] < margin:
            return False
        values[target] = -np.inf
        rival = int(values.argmax())
    return bool(lead(ledger.perceived(cleared(ledger, target)), target) >= margin)


@lru_cache(maxsize=1)
def cleared(ledger: Ledger, target: int) -> Floats:
    """Algorithm 3's table: Algorithm 1's, with the top rival pushed down again and again.

    A rival first gives up its own episodes. Then paths that push nothing yet join in, the most
    effective first. The table that leaves the target furthest ahead is kept.
    """
    table, lowering = ledger.swapping(target), ledger.lowering(target)
    outside = 1 - ledger.on(target)
    best, most = table, -np.inf
    taken = {target, ledger.best}
    while True:
        values = ledger.perceived(table)
        own, values[target] = values[target], -np.inf
        rival = int(values.argmax())
        if own - values[rival] > most:
            best, most = table, own - values[rival]
        table = table.copy()
        if rival not in taken:
            taken.add(rival)
            table[rival] = ledger.overlaid(lowering[rival], table[rival])
            continue
        offers = ledger.overlaid(table, ledger.pushes(-ledger.on(rival) * outside)) - table
        worth = (-offers / ledger.sharing[ledger.steps]).sum(axis=1)
        if worth.max() <= 0:
            return best
        donors = np.argsort(-worth, kind="stable")[: 1 + len(worth) // 40]
        table[donors] += offers[donors]


def suppressed(ledger: Ledger, target: int) -> Floats:
    """Algorithm 6's table: every rival lowers itself, and every idle path lowers some rival."""
    swapping, lowering = ledger.swapping(target), ledger.lowering(target)
    table, rivals = swapping, np.zeros(len(swapping), dtype=bool)
    while True:
        values = ledger.perceived(table)
        near = values > values[target] - _WANTED_LEAD * ledger.problem.scenario.strength
        near[[target, ledger.best]] = False
        if not (near & ~rivals).any():
            return table
        rivals |= near
        edges = np.isin(np.arange(len(ledger.sharing)), ledger.steps[rivals])
        table = ledger.overlaid(lowering * rivals[:, None], swapping)
        table = ledger.overlaid(table, ledger.pushes(edges * (ledger.on(target) - 1)))
