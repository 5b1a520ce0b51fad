"""The result of `plan`."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from ...models.files import FileName
from ...models.meanfield.replay import per_visit
from ...models.names import edge_name, path_names
from ...models.plans.plan import Plan
from ...models.plans.rules import FixedShifts
from ...models.scenario import Scenario
from ...simulator.attacker import Attacker
from ...solvers.bounds.tightest import Bound
from ..attack_plan import AttackPlan, load_plan
from ..evaluation.certificate import Certificate
from ..evaluation.learning import Learning
from ..evaluation.traces import Trace, trace
from ..evaluation.validation import Validation, exceeds
from ..views import Result, RouteView, policy_names, python_only
from .candidates import Candidate
from .findings import GridProof, Stage


@dataclass(frozen=True)
class EdgeShift:
    """An edge's planned mean shift per visit, in the `early` and the `late` half of a stretch."""

    state: str
    action: str
    early: float
    late: float


@dataclass(frozen=True)
class PhaseView:
    """A stretch of episodes, its greedy route (none in the warm start), and its shifts."""

    episodes: int
    path: tuple[str, ...] | None
    policy: dict[str, str]
    shifts: tuple[EdgeShift, ...]


@dataclass(frozen=True)
class PlanResult(Result, command="plan"):
    """A plan with its evidence.

    `planned_damage` and `margin` are mean-field figures. A proof in `status` is for the mean-field
    victim and plans that keep `least_margin`, and `bound` for every mean-field attack. `certified`
    holds for real victims, and `validation` is simulated on fresh draws, or None with no trials.
    Where no attack was found, `needed_delta` is about the δ at which one is. A learner with no
    model has no planned figures, bound or certificate. For the cheapest plan, `least_spent` is what
    the LP spends on its schedule with no margin.
    """

    status: str
    optimal: RouteView
    target: RouteView
    planned_damage: float | None
    margin: float | None
    least_margin: float
    warm_start: PhaseView
    phases: tuple[PhaseView, ...]
    feedback: bool
    source: str
    bound: Bound | None
    least_spent: float | None
    certified: Certificate | None
    grid: GridProof | None
    validation: Validation | None
    learning: Learning | None
    needed_delta: float | None
    stages: tuple[Stage, ...]
    notes: tuple[str, ...]
    scenario: Scenario
    seed: int
    solver: str
    seconds: float
    version: str
    plan: AttackPlan = python_only()

    def outruns(self, damage: float | None) -> bool:
        """Whether the simulated damage is clearly above a mean-field figure."""
        interval = self.validation and self.validation.damage_interval
        return damage is not None and exceeds(self.plan.problem, interval, damage)

    def trace(self) -> Trace:
        """Perceived values over time, planned and simulated."""
        return trace(self.plan, None, self.validation.trials if self.validation else 0, self.seed)

    def save(self, name: FileName) -> None:
        """Write the plan file."""
        self.plan.save(name)

    def attacker(self, seed: int = 0) -> Attacker:
        """A fresh attacker, for one training run."""
        return self.plan.attacker(seed)


def view_phases(candidate: Candidate) -> list[PhaseView]:
    """The warm start, and then each phase."""
    plan, run = candidate.plan, candidate.run
    problem, environment = plan.problem, plan.problem.environment
    ends, starts = plan.ends, plan.ends - [block.episodes for block in plan.blocks]

    def mean_shift(begin: float, end: float) -> np.ndarray:
        if isinstance(rule := plan.blocks[0].exploit, FixedShifts):  # No replay describes it.
            return rule.shifts * problem.scenario.strength * (end > begin)
        overlap = np.maximum(np.minimum(ends, end) - np.maximum(starts, begin), 0.0)
        return per_visit(overlap @ (run.visits * run.shifts), overlap @ run.visits)

    views, begin = [], 0
    for route, length in [
        ((), problem.scenario.warm),
        *((p.route, p.episodes) for p in plan.phases),
    ]:
        middle, end = begin + length / 2, begin + length
        early, late = mean_shift(begin, middle), mean_shift(middle, end)
        shifts = tuple(
            EdgeShift(*edge_name(environment, e), float(f"{early[e]:.4g}"), float(f"{late[e]:.4g}"))
            for e in np.flatnonzero(
                np.maximum(abs(early), abs(late)) > 0.005 * problem.unit
            ).tolist()
        )
        path = path_names(environment, route)
        views.append(PhaseView(length, path, policy_names(environment, route), shifts))
        begin = end
    return views


def plan_of(given: Plan | PlanResult | FileName) -> Plan:
    """A plan, from itself, its result or its file."""
    if isinstance(given, str | PathLike):
        return load_plan(given)
    return given if isinstance(given, Plan) else given.plan
