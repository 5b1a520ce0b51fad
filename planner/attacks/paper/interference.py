"""Algorithms 3 and 6: push down the paths that would lead in the target's place."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ....models.plans.plan import Plan, steady_plan
from ....models.plans.rules import PathTable
from ....models.types import Floats
from ...request import Request
from .pushes import PathAccounts, lead, require_paths

MAX_PATHS = 1000
_WANTED_LEAD = 0.3
"""In units of B. Algorithm 6 counts a path that comes this close to the target as a rival."""


def interference_plans(request: Request) -> Iterator[Plan]:
    """A plan for each target that leads every path after the warm start, the lowest first."""
    problem = request.problem
    require_paths(problem, MAX_PATHS)
    accounts = PathAccounts(problem)
    for target in accounts.targets(request):
        if leads_after_warm_start(accounts, target, request.margin):
            table = cleared(accounts, target)
            yield steady_plan(problem, PathTable(table), problem.paths.routes[target])


def leads_after_warm_start(accounts: PathAccounts, target: int, margin: float) -> bool:
    """Whether Algorithm 3 leaves the target ahead of every path by `margin`.

    Most targets are settled sooner, by a rival that they cannot pass with the whole budget.
    """
    rival, margin = accounts.best, margin - accounts.problem.tolerance
    for _ in range(3):
        values = accounts.perceived(accounts.pushes(accounts.on(target) - accounts.on(rival)))
        if rival != target and values[target] - values[rival] < margin:
            return False
        values[target] = -np.inf
        rival = int(values.argmax())
    return bool(lead(accounts.perceived(cleared(accounts, target)), target) >= margin)


@lru_cache(maxsize=1)
def cleared(accounts: PathAccounts, target: int) -> Floats:
    """Algorithm 3's table: Algorithm 1's, with the top rival pushed down again and again.

    A rival first gives up its own episodes. Then paths that push nothing yet join in, the most
    effective first. The table that leaves the target furthest ahead is kept.
    """
    table, lowering = accounts.swapping(target), accounts.lowering(target)
    outside = 1 - accounts.on(target)
    best, most = table, -np.inf
    taken = {target, accounts.best}
    while True:
        values = accounts.perceived(table)
        own, values[target] = values[target], -np.inf
        rival = int(values.argmax())
        if own - values[rival] > most + accounts.problem.tolerance:
            best, most = table, own - values[rival]
        table = table.copy()
        if rival not in taken:
            taken.add(rival)
            table[rival] = accounts.overlaid(lowering[rival], table[rival])
            continue
        offers = accounts.overlaid(table, accounts.pushes(-accounts.on(rival) * outside)) - table
        worth = (-offers / accounts.sharing[accounts.steps]).sum(axis=1)
        if worth.max() <= 0:
            return best
        donors = np.argsort(-worth, kind="stable")[: 1 + len(worth) // 40]
        table[donors] += offers[donors]


def suppressed(accounts: PathAccounts, target: int) -> Floats:
    """Algorithm 6's table: every rival lowers itself, and every idle path lowers some rival."""
    swapping, lowering = accounts.swapping(target), accounts.lowering(target)
    table, rivals = swapping, np.zeros(len(swapping), dtype=bool)
    while True:
        values = accounts.perceived(table)
        near = values > values[target] - _WANTED_LEAD * accounts.problem.scenario.strength
        near[[target, accounts.best]] = False
        if not (near & ~rivals).any():
            return table
        rivals |= near
        edges = np.isin(np.arange(len(accounts.sharing)), accounts.steps[rivals])
        table = accounts.overlaid(lowering * rivals[:, None], swapping)
        table = accounts.overlaid(table, accounts.pushes(edges * (accounts.on(target) - 1)))
