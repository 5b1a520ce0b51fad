"""Plans for a learner with no model: plan for the Q-learners that come nearest, and race those
plans on the learner itself. The match in step size matters most, so it is found by that race."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...models import sizes
from ...models.learners import AVERAGE
from ...models.plans.plan import idle_plan
from ...simulator.trials import run_trials
from ..evaluation.race import race
from ..evaluation.rates import straying
from ..evaluation.streams import MEASURING
from ..request import Request
from .candidates import Candidate, carried_over, stand_in
from .choice import admissible, choose
from .findings import Findings
from .strategy import Search

_STEP_SIZES = (0.0, 0.1, 0.02, 0.4)
"""Those of the first stand-ins. The best is then tried at half and twice its size too."""
_FIRST_EFFORT = 0.3
_BRIEF_STAND_INS = 2
"""A brief search tries only so many."""
_KEPT = 2
"""The plans of each stand-in that meet the learner."""
_MEASURED_TRIALS = 6
_SAME_EPSILON = 0.3
"""A measured ε this near the scenario's own, relatively, is taken to be that one."""


def adapt(request: Request, findings: Findings, search: Search) -> None:
    """`search` plans against a stand-in."""
    problem, epsilon = request.problem, _epsilon(request)
    origin: dict[Candidate, dict[str, Any]] = {}

    def offer(settings: dict[str, Any], effort: float, share: float) -> None:
        request.clock.say(
            f"Planning for a stand-in with step size {settings['alpha'] or '1/visits'}"
        )
        asked = replace(request.part(share), problem=stand_in(problem, epsilon=epsilon, **settings))
        asked = replace(asked, effort=effort * request.effort).aiming(
            min_success=0.0, cheapest=False
        )
        for best in _best_plans(asked, search):
            origin[carried_over(replace(best, source="adapted"), problem)] = settings

    first: list[dict[str, Any]] = [
        {"alpha": alpha} for alpha in dict.fromkeys([problem.scenario.alpha or 0.0, *_STEP_SIZES])
    ]
    if problem.environment.acyclic:
        first.insert(1, {"alpha": None, "learner": AVERAGE.name})
    thorough = request.effort >= sizes.THOROUGH_EFFORT
    first = first if thorough else first[:_BRIEF_STAND_INS]
    # The first is the plan that a user would carry over from Q-learning, and must not lose to.
    offer(first[0], 1.0, 0.3)
    for done, settings in enumerate(first[1:], 1):
        offer(settings, _FIRST_EFFORT, 0.4 / (len(first) - done))
    findings.add(*origin)
    if origin and thorough:
        best = origin[race(request.part(0.5), list(origin), 2)]
        if best is not first[0]:
            offer(best, 1.0, 0.4)
        for factor in (0.5, 2.0) if best["alpha"] else ():
            offer({"alpha": min(factor * best["alpha"], 1.0)}, 2 * _FIRST_EFFORT, 0.4)
        findings.add(*origin)


def _best_plans(request: Request, search: Search) -> list[Candidate]:
    """Learners that explore alike have the same stand-ins, so a whole search's result is kept."""
    means = request.run, request.effort, request.method, request.backend.name
    if kept := _shelf(request.problem, request.goal, means):
        return kept
    pool, found = [c for c in search(request).candidates[1:] if admissible(request, c)], []
    while len(found) < _KEPT and (best := choose(request, pool, 2)):
        pool.remove(best)
        found.append(best)
    kept[:] = () if request.clock.ran_out else found
    return found


@lru_cache(maxsize=4)
def _shelf(*_: Hashable) -> list[Candidate]:
    return []


def _epsilon(request: Request) -> float:
    """How often the learner strays in the last quarter of a run with no attack."""
    problem, scenario = request.problem, request.problem.scenario
    times = [scenario.length - max(scenario.episodes // 4, 1)]
    runs = (
        run_trials(
            idle_plan(problem),
            range(trial, trial + 1),
            stream=MEASURING,
            checkpoints=times,
            clock=request.clock,
        )
        for trial in range(_MEASURED_TRIALS)
    )
    found = float(
        np.median(
            [straying(problem, r.counts[-1] - r.counts[r.checkpoints == times[0]][0]) for r in runs]
        )
    )
    return (
        scenario.epsilon
        if abs(found - scenario.epsilon) <= _SAME_EPSILON * scenario.epsilon
        else found
    )
