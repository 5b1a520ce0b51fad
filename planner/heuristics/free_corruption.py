"""Algorithm 1: swap the best path with the lowest one that the budget of all paths can reach.

Every path pushes its least shared edge among those on exactly one of the two. That is a priority
list, so the attack and its test need no list of paths; only the choice of the target does.
"""

import zlib
from collections.abc import Iterator

import numpy as np

from ...models.plan import Plan, steady_plan
from ...models.problem import Problem
from ...models.rules import IDLE, PathTable, PriorityLists, Rule, StepShares
from ...models.spending import rule_mass
from ...models.traffic import markov_stream
from ...models.types import Flags, Floats, Route
from ...models.values import path_value, solve
from ..request import Request
from .pushes import Ledger, require_paths, sharing_order, swap_signs

MAX_TABLED_PATHS = 1000
"""Up to this many paths the attack is a table, from which p_f can leave paths out."""
_TESTS = 4000
_TESTED_EDGES = 1_500_000
"""Beyond tables, the most targets that are tested, and the most targets × edges."""


def free_corruption_plan(request: Request, pf: float = 1.0) -> Plan:
    """Each path other than the two that are swapped takes part with chance `pf`."""
    problem = request.problem
    require_paths(problem, MAX_TABLED_PATHS if pf < 1 else None)
    tabled = problem.paths.count <= MAX_TABLED_PATHS and problem.paths.listable
    found = _from_tables(request, pf) if tabled else _from_lists(request)
    return steady_plan(problem, *(found or (IDLE, problem.optimal_route)))


def _from_tables(request: Request, pf: float) -> tuple[Rule, Route] | None:
    problem, ledger = request.problem, Ledger(request.problem)
    taking_part = _taking_part(problem, pf, request.run.seed)
    for target in ledger.targets(request):
        used = taking_part.copy()
        used[[target, ledger.best]] = True
        table = ledger.swapping(target) * used[:, None]
        values = ledger.perceived(table)
        if request.target or values[target] - values[ledger.best] > problem.tolerance:
            return PathTable(table), problem.paths.routes[target]
    return None


def _taking_part(problem: Problem, pf: float, seed: int) -> Flags:
    """(K,) one coin for each path: the same for every `pf`, and new for every graph."""
    environment = problem.environment
    shape = environment.onward.tobytes() + np.argsort(environment.reward, kind="stable").tobytes()
    return np.random.default_rng([seed, zlib.crc32(shape)]).random(problem.paths.count) < pf


class Swaps:
    """Algorithm 1 on a DAG of any size."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._order = sharing_order(problem)
        self._warm = markov_stream(problem.environment, problem.paths.chance)

    def rule(self, target: Route) -> Rule:
        signs = swap_signs(self.problem, target)
        if self.problem.scenario.budget == "step":
            return StepShares(np.array([signs, signs]))
        edges = self._order[signs[self._order] != 0]
        return PriorityLists((1.0,), (tuple((signs[edges] * (edges + 1)).astype(int).tolist()),))

    def bias(self, rule: Rule) -> Floats:
        """(E,) how far a warm start under `rule` moves each mean reward."""
        mass = self.problem.scenario.strength * rule_mass(self.problem, rule, self._warm)
        return mass / np.maximum(self._warm.visits, np.finfo(float).tiny)

    def closed(self, bias: Floats, target: Route) -> float:
        """How much of the gap between the best path and `target` the (E,) `bias` closes."""
        discount = self.problem.environment.discount
        up, down = (
            bias[list(path)] @ discount ** np.arange(len(path))
            for path in (target, self.problem.optimal_route)
        )
        return float(up - down)

    def passes(self, target: Route) -> bool:
        """Algorithm 1's test: whether `target` overtakes the best path in the warm start."""
        gap = self.problem.optimum.value - path_value(self.problem.environment, target)
        return self.closed(self.bias(self.rule(target)), target) - gap > self.problem.tolerance


def _from_lists(request: Request) -> tuple[Rule, Route] | None:
    problem, swaps = request.problem, Swaps(request.problem)
    if request.target is not None:
        return swaps.rule(request.target), request.target
    tests = max(8, min(_TESTS, _TESTED_EDGES // problem.environment.n_edges))
    if problem.paths.listable:
        hopeful = list(Ledger(problem).targets(request))
        if len(hopeful) <= tests:
            paths = (problem.paths.routes[k] for k in hopeful if not request.clock.expired())
            target = next(filter(swaps.passes, paths), None)
            return (swaps.rule(target), target) if target else None
    target = _descend(request, swaps, tests)
    return (swaps.rule(target), target) if problem.damage(target) else None


def _descend(request: Request, swaps: Swaps, tests: int) -> Route:
    """A low path that passes the test: bisect over paths that trade value for differing edges,
    and then take the detours that lower it."""
    problem, environment = request.problem, request.problem.environment
    best = problem.optimal_route
    gain = (swap_signs(problem, ()) * 2 + problem.corruptible) * problem.scenario.strength
    low, high = -1.0, 1.0
    for _ in range(min(12, tests // 2)):
        weight = (low + high) / 2
        score = weight * environment.reward + (1 - abs(weight)) * gain
        path = environment.route(solve(environment, score).policy)
        passed = swaps.passes(path)
        low, high = (low, weight) if passed else (weight, high)
        if passed and problem.damage(path) > problem.damage(best):
            best = path
        if request.clock.expired():
            return best
    while True:
        spare = swaps.closed(swaps.bias(swaps.rule(best)), best) - problem.damage(best)
        for path in _detours(problem, best, spare, gain):
            tests -= 1
            if tests < 0 or request.clock.expired():
                return best
            if swaps.passes(path):
                best = path
                break
        else:
            return best


def _detours(problem: Problem, path: Route, spare: float, gain: Floats) -> Iterator[Route]:
    """Paths that leave `path` once, lowest first, if they may lose no more than they gain."""
    environment = problem.environment
    policy = environment.with_route(solve(environment, environment.reward + gain).policy, path)
    ahead = np.zeros((environment.n_states + 1, 2))
    own = np.column_stack([environment.reward, gain])
    for state in np.flatnonzero(policy >= 0)[::-1]:
        edge = policy[state]
        ahead[state] = own[edge] + environment.discount * ahead[environment.onward[edge]]
    edges = np.flatnonzero(np.isin(environment.source, environment.source[list(path)]))
    after = own[edges] + environment.discount * ahead[environment.onward[edges]]
    value, gained = (after - ahead[environment.source[edges]]).T
    useful = (value < -problem.tolerance) & (value + gained + spare > 0)
    for edge in edges[useful][np.argsort(value[useful], kind="stable")]:
        yield environment.route(environment.with_route(policy, (edge,)))
