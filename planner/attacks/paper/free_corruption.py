"""Algorithm 1: swap the best path with the lowest one that the budget of all paths can reach.

Every path pushes its least shared edge among those on exactly one of the two. That is a priority
list, so the attack and its test need no list of paths; only the choice of the target does.
"""

import zlib

import numpy as np

from ....models.environment import Environment
from ....models.meanfield.spending import rule_mass
from ....models.meanfield.traffic import markov_stream
from ....models.plans.plan import Plan, idle_plan, steady_plan
from ....models.plans.rules import PathTable, PriorityLists, Rule, StepShares
from ....models.problem import Problem
from ....models.types import Flags, Floats, Route
from ....models.values import path_value, solve
from ...request import Request
from .pushes import PathAccounts, can_list, require_paths, sharing_order, swap_signs

MAX_TABLED_PATHS = 1000
"""Up to this many paths the attack is a table, from which p_f can leave paths out."""
MAX_TESTED_PATHS = 20_000
"""Up to this many paths, every one is considered as the target."""
_TESTS, _TESTED_SIZE, _PROPOSALS = 400, 40_000_000, 10
"""Beyond that: the most targets tested, the most targets × edges × depth, and detours a test."""
_TRADES = (4.0, 1.0, 0.5, 0.2, -0.05, -0.2, -0.5, -1.0, -2.0, -4.0, -100.0)
"""The weights of true value, against differing edges, in the first targets that are tested."""
_DOUBT = 0.3


def free_corruption_plan(request: Request, pf: float = 1.0) -> Plan:
    """Each path other than the two that are swapped takes part with chance `pf`."""
    problem = request.problem
    require_paths(problem, MAX_TABLED_PATHS if pf < 1 else None)
    tabled = can_list(problem, MAX_TABLED_PATHS)
    found = _from_tables(request, pf) if tabled else _from_lists(request)
    return steady_plan(problem, *found) if found else idle_plan(problem)


def _from_tables(request: Request, pf: float) -> tuple[Rule, Route] | None:
    problem, accounts = request.problem, PathAccounts(request.problem)
    taking_part = _taking_part(problem, pf, request.run.seed)
    for target in accounts.targets(request):
        used = taking_part.copy()
        used[[target, accounts.best]] = True
        table = accounts.swapping(target) * used[:, None]
        values = accounts.perceived(table)
        if request.target or values[target] - values[accounts.best] > problem.tolerance:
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
        if self.problem.budget.per_step:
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

    def lead(self, target: Route) -> float:
        """Algorithm 1's test: how far `target` is ahead of the best path after the warm start."""
        gap = self.problem.optimum.value - path_value(self.problem.environment, target)
        return self.closed(self.bias(self.rule(target)), target) - gap


def _from_lists(request: Request) -> tuple[Rule, Route] | None:
    problem, swaps = request.problem, Swaps(request.problem)
    target = request.target
    if target is None and can_list(problem, MAX_TESTED_PATHS):
        paths = (problem.paths.routes[k] for k in PathAccounts(problem).targets(request))
        target = next((path for path in paths if swaps.lead(path) > problem.tolerance), None)
    elif target is None:
        size = problem.environment.n_edges * problem.environment.depth
        tests = max(2, min(_TESTS, _TESTED_SIZE // size))
        lowest = _descend(request, swaps, tests)
        target = lowest if problem.damage(lowest) else None
    return None if target is None else (swaps.rule(target), target)


def _descend(request: Request, swaps: Swaps, tests: int) -> Route:
    """A low path that passes the test, by random detours from the lowest one so far.

    A path's promise is its value plus B for each edge in which it differs from the best path.
    Detours are tested only if they are lower and promise about as much as a path needs to pass.
    """
    problem, environment = request.problem, request.problem.environment
    gain = (2 * swap_signs(problem, ()) + problem.corruptible) * problem.scenario.strength
    promise = environment.reward + gain
    draws = np.random.default_rng(0)
    best, value, needed = problem.optimal_route, problem.optimum.value, -np.inf
    tested: set[Route] = set()
    for attempt in range(_PROPOSALS * tests):
        if len(tested) == tests or request.clock.expired():
            break
        if attempt < len(_TRADES):
            score = gain + _TRADES[attempt] * environment.reward
            path = environment.route(solve(environment, score).policy)
        else:
            path = _detour(environment, best, draws)
        worth, promised = path_value(environment, path), promise[list(path)].sum()
        hopeless = attempt >= len(_TRADES) and promised < needed - _DOUBT * problem.unit
        if worth >= value - problem.tolerance or hopeless or path in tested:
            continue
        tested.add(path)
        if (spare := swaps.lead(path)) > problem.tolerance:
            best, value, needed = path, worth, promised - spare
    return best


def _detour(environment: Environment, path: Route, draws: np.random.Generator) -> Route:
    """`path`, left at a random step for a few random ones, and rejoined where that is possible."""
    own = {int(environment.source[edge]): edge for edge in path}
    edges, loose = list(path[: draws.integers(len(path))]), draws.geometric(0.4)
    state = int(environment.source[path[len(edges)]])
    while state < environment.n_states:
        choices = environment.edges_of(state)
        if loose <= 0:
            back = [own[state]] if state in own else []
            choices = back or [e for e in choices if environment.onward[e] in own] or choices
        edges.append(choices[draws.integers(len(choices))] if len(choices) > 1 else choices[0])
        state, loose = int(environment.onward[edges[-1]]), loose - 1
    return tuple(edges)
