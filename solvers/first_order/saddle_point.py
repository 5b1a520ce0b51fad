"""Bracket the widest margin of one target against the random `average` victim, without an LP.

A detour leaves the target and rejoins it or ends. Let d be a mixture of detours, as +1 on the
target's edges that a detour skips and -1 on its own. In units of B, on an undiscounted DAG,

    widest margin = max over shifts c of min over d of (r + c)·d = min over d of r·d + h(d),

where h(d) is the most that the budget earns when a shift on edge e is worth d[e] / visits[e].
Frank-Wolfe steps on a soft minimum move both sides. Every c on the way is a mixture of priority
lists, so it is a plan and a lower bound, and every d is an upper bound.
"""

import math

import numpy as np

from ...models.clock import Clock
from ...models.compiled import Graph, graph_of, kernel, span
from ...models.meanfield.replay import per_visit
from ...models.meanfield.traffic import traffic
from ...models.plans.rules import Rule
from ...models.problem import Problem
from ...models.types import Floats, Ints, Route
from ..programs.budget_rows import Network, step_rule
from .best_response import Mixture, Response, episode_response, step_response

_LEVEL_WORK = 300_000
"""Edges × levels in one step."""
_LONGEST_LIST = 600


class MarginGame:
    """The random victim's estimates, in units of B: `reward` plus `strength` times the shift.

    An edge with under one expected visit has both scaled by that number.
    """

    def __init__(self, problem: Problem, clock: Clock) -> None:
        self.problem, self.environment, self.clock = problem, problem.environment, clock
        self.graph = graph_of(self.environment)
        (self.stream,) = traffic(problem, None, 1.0)
        seen = np.minimum(problem.scenario.warm * self.stream.visits, 1.0)
        self.reward = seen * self.environment.reward / problem.unit
        self.strength = seen * problem.corruptible * (problem.scenario.strength > 0)
        self.leverage = per_visit(self.strength, self.stream.visits)
        """(E,) how far a unit of mass moves each estimate."""
        self.levels = int(np.clip(_LEVEL_WORK // self.environment.n_edges, 12, 96))
        self.work, self.step_work = 0, 80 + self.environment.n_edges // 28
        """The work done so far, and that of one step, in about a microsecond each."""

    def respond(self, mixture: Floats, care: int = 1) -> Response:
        """The best use of the budget against an (E,) `mixture` of detours. More `care` allows
        longer lists, in a finer order."""
        chance, visits, worth = self.stream.chance, self.stream.visits, mixture * self.leverage
        if self.problem.budget.per_step:
            ceiling = float((np.abs(mixture) * self.strength).sum())
            return Response(np.zeros(0, np.int64), np.sign(worth) * visits, ceiling)
        if self.problem.scenario.sight == "step":
            return step_response(self.environment, chance, worth)
        return episode_response(
            self.environment, chance, visits, worth, care * self.levels, care * _LONGEST_LIST
        )


class SaddlePoint:
    """The widest margin of `target` lies between `lower` and `upper`, in units of B.

    With an empty target, every path is a detour from a path of value 0, so the game is to lower
    the best path as far as possible.
    """

    def __init__(self, game: MarginGame, target: Route) -> None:
        self.game, self.target, environment = game, target, game.environment
        self._chosen = environment.with_route(np.full(environment.n_states, -1), target)
        self._by_state = np.zeros((3, environment.n_states + 1))
        self._kept_mass, self.mixture, self._detours = np.zeros((3, environment.n_edges))
        self._spending = Mixture(environment.n_edges)
        self._kept = 0
        utmost = -game.strength
        utmost[list(target)] *= -1
        self.upper = self._least_lead(utmost, 0.0)
        game.work += game.step_work // 4
        self.lower = -math.inf if self.upper < math.inf else math.inf

    def _least_lead(self, shifts: Floats, temperature: float) -> float:
        estimates = self.game.reward + shifts
        return _soft_detours(
            self.game.graph, estimates, self._chosen, temperature, self._by_state, self._detours
        )

    def step(self) -> None:
        game, count = self.game, len(self._spending.lists)
        least = self._least_lead(self._spending.mass * game.leverage, 0.3 / math.sqrt(count + 1))
        if least > self.lower:
            self.lower, self._kept_mass, self._kept = least, self._spending.mass, count
        self.mixture = self.mixture + 8 / (count + 8) * (self._detours - self.mixture)
        care = min(1 + count // 80, 4)
        response = game.respond(self.mixture, care)
        # A dot product of this length would wake BLAS's threads, which costs more than the step.
        self.upper = min(self.upper, float((game.reward * self.mixture).sum()) + response.ceiling)
        self._spending.add(response.entries, response.mass)
        game.work += game.step_work * care

    def settle(self, low: float, high: float, steps: int, gap: float = 1e-9) -> SaddlePoint:
        """Go on until the margin is known to be under `low`, at least `high`, or to within `gap`,
        for up to `steps` steps in all."""
        while (
            len(self._spending.lists) < steps
            and self.upper >= low
            and self.lower < min(high, self.upper - gap)
            and not self.game.clock.expired()
        ):
            self.step()
        return self

    @property
    def lists(self) -> list[Ints]:
        """The priority lists behind `lower`."""
        return self._spending.lists[: self._kept]

    def rule(self) -> Rule:
        """A rule that keeps a margin of `lower`."""
        problem, stream = self.game.problem, self.game.stream
        shift = per_visit(self._kept_mass, stream.visits)
        if problem.budget.per_step:
            return step_rule(shift)
        if problem.scenario.sight == "step":
            network = Network(problem, stream, ())
            return network.rule(shift[network.edge])
        return self._spending.rule(self._kept)


@kernel
def _soft_detours(
    graph: Graph,
    estimates: Floats,
    chosen: Ints,
    temperature: float,
    by_state: Floats,
    detours: Floats,
) -> float:
    """Return the least lead over any detour, and fill `detours` with the soft minimum's mixture."""
    hard, soft, flow = by_state[0], by_state[1], by_state[2]
    least = softest = math.inf
    reach = 10.0 * temperature
    for state in range(len(chosen) - 1, -1, -1):
        first, last = span(graph, state)
        top = peak = -math.inf
        for edge in range(first, last):
            detours[edge] = estimates[edge] + soft[graph.onward[edge]]
            if edge != chosen[state]:
                top = max(top, estimates[edge] + hard[graph.onward[edge]])
                peak = max(peak, detours[edge])
        flow[state] = 0.0
        if chosen[state] >= 0:
            hard[state] = estimates[chosen[state]] + hard[graph.onward[chosen[state]]]
            soft[state] = detours[chosen[state]]
            least, softest = min(least, hard[state] - top), min(softest, soft[state] - peak)
        elif last > first:
            total = 0.0
            for edge in range(first, last):
                behind = peak - detours[edge]
                detours[edge] = (
                    math.exp(-behind / temperature) if 0 < behind < reach else behind == 0
                )
                total += detours[edge]
            hard[state], soft[state] = top, peak
            if total > 1.0:
                soft[state] += temperature * math.log(total)
                for edge in range(first, last):
                    detours[edge] /= total
    total = 0.0
    if chosen[0] < 0:
        least, flow[0], total = -hard[0], -1.0, 1.0
    for state in range(len(chosen)):
        first, last = span(graph, state)
        leaving = 0.0
        for edge in range(first, last):
            if chosen[state] < 0:
                detours[edge] *= flow[state]
            elif edge != chosen[state]:
                behind = soft[state] - detours[edge] - softest
                detours[edge] = -math.exp(-behind / temperature) if behind < reach else 0.0
                leaving -= detours[edge]
        if chosen[state] >= 0:
            detours[chosen[state]] = flow[state] + leaving
        for edge in range(first, last):
            flow[graph.onward[edge]] += detours[edge]
        total += leaving
    for edge in range(len(detours)):
        detours[edge] = detours[edge] / total if abs(detours[edge]) > 1e-14 else 0.0
    return least
