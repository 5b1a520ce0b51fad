"""The phase-scheduling MILP: each block's greedy path, the target and the shifts, all at once.

The victim is `average` with path exploration. The blocks after the warm start have fixed lengths,
and y[j] is a binary unit flow, block j's greedy path; the last is the target. Each block is two
*stretches*. A stretch walks all paths alike for some episodes, within `BudgetRows`, and
walks y for κ more, which have one budget each. So after stretch t, in units of B,

    (N[t] + Σ κ[i]·y[i])·b[t] = the spending so far,

where N counts the uniform walks and b is the bias. Since |b| ≤ 1, four rows make each product
y·b exact. With V[source] = r + b + γ·V[next] + trail and trail ≥ 0, the path of either stretch
beside a moment has no trail, by a big-M that follows from |b| ≤ 1, and every other edge that leaves
it trails by the margin. So two paths tie at a switch, and each leads by the margin in mid-block.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from ...models.loops import transition_matrix
from ...models.meanfield.grid import blind_episodes
from ...models.meanfield.traffic import indicator, mean_visits, traffic
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...models.types import Flags, Floats, Route
from ...models.values import solve
from ..backend import Backend, Status
from ..bounds.ranges import least_warm_visits
from ..bounds.relaxation import regrets
from ..libraries import cp
from .budget_rows import BudgetRows, piece_for, tabulates
from .schedule_lp import pick

_WIDEST = 0.5
"""The margin, in units of B, beyond which a schedule gains nothing."""
_SWITCH = 0.05
"""What a switch costs, in units of margin."""
_LEAN = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
}
"""The relaxation is weak and the binaries are few, so plain branching is the fastest way."""


def is_modelled(problem: Problem) -> bool:
    """Whether the MILP allows just what this adversary can do to this victim."""
    scenario = problem.scenario
    if not scenario.update.averages or scenario.explore != "path" or len(problem.judged) > 1:
        return False
    visited = least_warm_visits(problem) >= 1
    greedy = max(scenario.epsilon, scenario.epsilon_final or 0) <= 1 - 1 / problem.paths.count
    return visited and greedy and (tabulates(problem) or problem.budget.per_step)


@dataclass(frozen=True)
class MilpSchedule:
    """The best `phases` found, if any. `bound` is the most that the objective could be, and
    `closed` says that the search was complete."""

    phases: tuple[Phase, ...]
    bound: float | None
    closed: bool


class PhaseProgram:
    """The MILP for these `blocks`, with greedy paths that keep to the (E,) `usable` edges."""

    def __init__(
        self, problem: Problem, blocks: Sequence[int], usable: Flags, max_phases: int
    ) -> None:
        self._problem, self._blocks, environment = problem, blocks, problem.environment
        count, n_edges = len(blocks), environment.n_edges
        self._owner = pick(environment.source, environment.n_states)
        moves = transition_matrix(environment)
        self._steps = self._owner - environment.discount * moves
        greedy = self._greedy = cp.Variable((count, n_edges), boolean=True)
        weights, switch = cp.Variable(n_edges, nonneg=True), cp.Variable(count, nonneg=True)
        self._damage, self._switches = regrets(problem) @ weights, cp.sum(switch)
        self._bias = cp.Variable((2 * count + 1, n_edges), bounds=[-1, 1])
        self._trail = cp.Variable(self._bias.shape, nonneg=True)
        self._rows: list[Any] = [
            greedy @ (self._owner - moves) == np.tile(environment.start, (count, 1)),
            greedy <= np.tile(usable * 1.0, (count, 1)),
            weights @ self._steps == environment.start,
            weights <= greedy[-1],
            *(greedy[j] - greedy[j - 1] <= switch[j] for j in range(1, count)),
            self._switches <= max_phases - 1,
            *self._learning_rows(),
            *self._leading_rows(),
        ]
        self._leaves = self._leaving()

    def lowest(
        self,
        margin: float,
        backend: Backend,
        damages: tuple[float, float],
        excluded: Sequence[Route],
        nodes: int,
    ) -> MilpSchedule:
        """The most damaging schedule within the range `damages`, and not for `excluded` targets."""
        environment, unit = self._problem.environment, self._problem.unit
        rows = [indicator(environment, r) @ self._greedy[-1] <= len(r) - 1 for r in excluded]
        rows += [self._damage >= damages[0] / unit, self._damage <= damages[1] / unit]
        rows += [self._trail >= margin / unit * leaves for leaves in self._leaves]
        found = self._solve(self._damage, rows, backend, nodes)
        return replace(found, bound=found.bound and found.bound * unit)

    def widest(self, target: Route, margin: float, backend: Backend, nodes: int) -> MilpSchedule:
        """The schedule for `target` that best trades a wide margin against few switches."""
        least = margin / self._problem.unit
        lead = cp.Variable(bounds=[least, most := max(least, _WIDEST)])
        rows = [self._greedy[-1] == indicator(self._problem.environment, target)]
        rows += [self._trail >= lead - most * (1 - leaves) for leaves in self._leaves]
        rows += [self._trail >= least * leaves for leaves in self._leaves]
        return self._solve(lead - _SWITCH * self._switches, rows, backend, nodes)

    def _solve(self, goal: Any, rows: list[Any], backend: Backend, nodes: int) -> MilpSchedule:
        outcome = backend.solve(cp.Problem(cp.Maximize(goal), self._rows + rows), nodes, **_LEAN)
        closed = outcome.status in (Status.OPTIMAL, Status.INFEASIBLE)
        if not outcome.solved:
            return MilpSchedule((), None, closed)
        routes = [tuple(np.flatnonzero(y > 0.5).tolist()) for y in np.asarray(self._greedy.value)]
        runs = groupby(zip(routes, self._blocks, strict=True), key=lambda pair: pair[0])
        phases = tuple(Phase(route, sum(n for _, n in run)) for route, run in runs)
        return MilpSchedule(phases, outcome.bound, closed)

    def _beside(self) -> list[Any]:
        """The (2J + 1, E) greedy paths just before each moment, and just after it."""
        count, moments = len(self._blocks), np.arange(self._bias.shape[0])
        blocks = (np.clip(block, 0, count - 1) for block in ((moments - 1) // 2, moments // 2))
        return [pick(block, count) @ self._greedy for block in blocks]

    def _leaving(self) -> list[Any]:
        """1 on the edges that leave a path beside a moment and are on neither, else at most 0."""
        before, after = self._beside()
        siblings = sparse.csr_array(self._owner @ self._owner.T)
        either = cp.Variable(self._bias.shape, bounds=[0, 1])
        self._rows.append(either <= before + after)
        return [before @ siblings - either, after @ siblings - either]

    def _leading_rows(self) -> list[Any]:
        environment, moments = self._problem.environment, self._bias.shape[0]
        losses, value = regrets(self._problem), cp.Variable((moments, environment.n_states))
        shifts = solve(environment, self._problem.corruptible * 1.0)
        longest = np.tile(losses + shifts.values[environment.source] + shifts.q, (moments, 1))
        return [
            value @ self._steps.T == self._bias + self._trail - np.tile(losses, (moments, 1)),
            *(self._trail <= cp.multiply(longest, 1 - greedy) for greedy in self._beside()),
        ]

    def _learning_rows(self) -> list[Any]:
        problem, shape = self._problem, self._bias.shape
        uniform, extra = self._walks()
        streams = traffic(problem, None, 1.0)
        visits = np.tile(mean_visits(streams), (shape[0], 1))
        budget = BudgetRows([piece_for(problem, streams, ())] * shape[0], visits)
        up, down = (cp.Variable(shape, nonneg=True) for _ in range(2))
        open_ = np.tile(problem.corruptible * 1.0, (shape[0], 1))
        rows = [*budget.constraints, up + down <= cp.multiply(self._beside()[0], open_)]
        if not problem.budget.per_step:
            rows.append(cp.sum(up + down, axis=1) <= 1)
        # One product for each moment and each block that has begun by then.
        moments, so_far = np.arange(shape[0]), np.tri(shape[0])
        moment, block = np.nonzero(moments[:, None] > 2 * np.arange(len(self._blocks)))
        walked = ((so_far * extra) @ pick((moments - 1) // 2, len(self._blocks)))[moment, block]
        product = cp.Variable((len(moment), shape[1]), bounds=[-1, 1])
        taken, bias = self._greedy[block], self._bias[moment]
        shift = cp.reshape(budget.shift, shape, order="C")
        excess = (so_far * uniform) @ cp.multiply(visits, shift) + (so_far * extra) @ (up - down)
        excess -= (pick(moment, shape[0]).T * walked) @ product
        if problem.budget.limits:
            spent = uniform @ cp.multiply(visits, cp.abs(shift)) + extra @ (up + down)
            rows += problem.budget.rows(spent, problem.unit)
        rows += [product <= taken, -product <= taken]
        rows += [product - bias <= 1 - taken, bias - product <= 1 - taken]
        counts = np.maximum(np.cumsum(uniform)[:, None] * visits, 1.0)
        return [*rows, self._bias == cp.multiply(1 / counts, excess)]

    def _walks(self) -> tuple[Floats, Floats]:
        """The uniform walks of the warm start and each stretch, and the further greedy ones."""
        scenario, paths = self._problem.scenario, max(self._problem.paths.count, 2)
        lengths = np.repeat(self._blocks, 2) / 2
        ends = scenario.warm + np.cumsum(lengths)
        epsilons = [
            scenario.mean_epsilon(end - n, end) for end, n in zip(ends, lengths, strict=True)
        ]
        uniform = lengths * np.minimum(np.array(epsilons) / (1 - 1 / paths), 1.0)
        return np.append(blind_episodes(self._problem), uniform), np.append(0, lengths - uniform)
