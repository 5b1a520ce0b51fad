"""The `simulate` command."""

from dataclasses import dataclass
from typing import Any

from ...models.clock import Clock, Progress
from ...models.errors import InputError
from ...models.files import FileName
from ...models.learners import named_learner
from ...models.plans.plan import Plan
from ...models.problem import Problem
from ...models.scenario import Scenario, Victim
from ..evaluation.endings import whole_target
from ..evaluation.traces import Trace, trace
from ..evaluation.validation import Validation, validate
from ..options import RunOptions
from ..search.result import PlanResult, plan_of
from ..views import Result, RouteView, python_only, view_route
from .calls import SimulateCall, takes


@dataclass(frozen=True)
class SimulateResult(Validation, Result, command="simulate"):
    """A plan's simulated figures against the victim of `scenario`."""

    optimal: RouteView
    target: RouteView
    scenario: Scenario
    seed: int
    plan: Plan = python_only()
    victim: Problem = python_only()

    def trace(self) -> Trace:
        """Perceived values over time, planned and simulated."""
        return trace(self.plan, self.victim, self.trials, self.seed)


@takes(SimulateCall)
def simulate(
    plan: Plan | PlanResult | FileName, *, progress: Progress | None = None, **options: Any
) -> SimulateResult:
    """Simulate a plan, its result or its file. Victim options override the plan's own."""
    run = RunOptions.take(options)
    if run.trials == 0:
        raise InputError("--trials is 0; give at least 1 to simulate.")
    plan = plan_of(plan)
    victim = _other_victim(plan.problem, options)
    figures = validate(plan, run, Clock(progress=progress), victim)
    return SimulateResult(
        **vars(figures),
        optimal=view_route(victim, victim.optimal_route),
        target=view_route(victim, whole_target(plan)),
        scenario=victim.scenario,
        seed=run.seed,
        plan=plan,
        victim=victim,
    )


def _other_victim(problem: Problem, options: dict[str, Any]) -> Problem:
    changes = {name: value for name, value in options.items() if value is not None}
    if "learner" in changes:
        changes["learner"] = named_learner(changes["learner"])
        kind = Victim(learner=changes["learner"]).kind
        changes = {"alpha": problem.scenario.alpha if kind.takes_alpha else None} | changes
        changes.setdefault("explore", problem.scenario.explore if kind.model else "step")
    return problem.changed(**changes)
