"""The policies that victims end on, which is what a result shows as a plan's target."""

from collections import Counter
from functools import lru_cache

import numpy as np

from ...models.clock import Clock
from ...models.meanfield.spending import has_mass
from ...models.plans.plan import Plan
from ...models.types import Route
from ...simulator.trials import run_trials, trial_cost
from .rates import planned_run
from .streams import CHOOSING

_TRIALS, _STEPS = 200, 2e7
"""The most victims and steps that are spent on finding the commonest ending, at an effort of 1."""


@lru_cache(maxsize=16)
def whole_target(plan: Plan) -> Route:
    """The plan's target. A state that it leaves open has what the mean-field victim learns."""
    problem, environment = plan.problem, plan.problem.environment
    route = environment.route(problem.policy(plan.target))
    if set(route) <= set(plan.target) or not has_planned_run(plan):
        return route
    return environment.route(environment.with_route(planned_run(plan).policy, plan.target))


def has_planned_run(plan: Plan) -> bool:
    modelled = plan.problem.scenario.kind.model is not None
    return modelled and all(has_mass(plan.problem, rule) for rule in plan.rules)


def common_harm(plan: Plan, seed: int, clock: Clock, effort: float) -> tuple[Route, float, float]:
    """The harmful route on which most simulated victims end, or else an empty one; their share;
    and the share that end on the plan's own target."""
    problem = plan.problem
    trials = int(max(min(_STEPS / trial_cost(problem), _TRIALS) * min(effort, 1.0) ** 0.5, 4))
    run = run_trials(plan, trials, seed, stream=CHOOSING, policies=True, clock=clock)
    # Where no two agree, the one whose damage is nearest to the mean speaks for them.
    order = np.argsort(np.abs(run.damage - run.damage.mean()), kind="stable")
    harmed = Counter(map(problem.environment.route, run.policies[order[run.damage[order] > 0]]))
    route, count = next(iter(harmed.most_common(1)), ((), 0))
    return route, count / len(run.damage), float(run.success.mean())
