"""A seeded hill climb over attempts, which ends when it has done a fixed amount of work."""

import math
import random
from dataclasses import replace

import numpy as np

from ....models.meanfield.traffic import mean_visits, traffic
from ....solvers.first_order.soft_ascent import STEPS
from ...request import Request
from .attempts import Aim, Attempt, attempt_ends
from .harm import most_aimed_damage

_WORK = 1.3e8
"""At an effort of 1, in simulated steps."""
_LEAST_ATTEMPTS, _MOST_ATTEMPTS, _PATIENCE = 3, 300, 100
_OPENING = [(1, 1), (1, 0.13), (3, 1), (0.3, 1), (2, 0.01), (0.3, 0.13), (10, 1), (0.1, 1)]
"""The first aims, as (reach, hold)."""
_HOLDS = (1.0, 0.8, 0.55, 0.3, 0.13, 0.04, 0.01, 0.002, 0.0)
_VALUING = 10_000
"""The exact value of one policy where there are loops, in simulated steps."""


class PolicySearch:
    """Derives each attempt from one of the best so far, and drops it as soon as it trails."""

    def __init__(self, request: Request) -> None:
        self._request, problem = request, request.problem
        self._random = random.Random(request.run.seed)
        self._left = _WORK * request.effort
        shape = len(attempt_ends(problem)), problem.environment.n_edges
        visits = mean_visits(traffic(problem, None, 1.0))
        guess = self._trial_cost(float(visits.sum()) * problem.scenario.total)
        trials = int(np.clip(self._left / 500 / guess, 2, 16)) if request.simulates else 0
        self._idle = Attempt(request, np.zeros(shape), trials)
        self._watched: set[Attempt] = set()
        self._steps = 0.0
        self._watch(self._idle)
        self._first = int(np.clip(self._left / 700 / self._trial_cost(self._steps), 3, 24))
        self.scores: dict[Attempt, float] = {}
        self._judge(self._idle)
        if request.target is None:
            self._enough = most_aimed_damage(problem) * (0.999 if trials else 1 - 1e-9)
        else:
            self._enough = 1.0 if trials else math.atan(request.margin / problem.unit) + 0.05

    def best(self) -> list[Attempt]:
        """The attempts, best first."""
        return sorted(self.scores, key=self.scores.__getitem__, reverse=True)

    @property
    def finished(self) -> bool:
        """Whether an attempt does all that could be asked, or a part in a thousand less."""
        return self.best()[0].aim is not None and max(self.scores.values()) >= self._enough

    def run(self) -> None:
        request, since, opening = self._request, 0, list(_OPENING)
        polished: set[Attempt] = set()
        for count in range(_LEAST_ATTEMPTS + int(_MOST_ATTEMPTS * request.effort)):
            spent = self._left <= 0 or since > _PATIENCE * request.effort
            if self.finished or (spent and count >= _LEAST_ATTEMPTS) or request.clock.expired():
                return
            leader = self.best()[0]
            if leader.aim and leader not in polished and count >= _LEAST_ATTEMPTS:
                polished.add(leader)
                base, aim = leader, replace(leader.aim, stall=None, trust=0.3, inertia=2.0)
            elif opening:
                reach, hold = opening.pop(0)
                hold = hold if request.max_phases > 1 else 1.0
                base, aim = self._idle, Aim(reach, hold, strict=not request.simulates)
            else:
                base, aim = self._next_aim()
            self._watch(base)
            self._left -= 12 * STEPS * base.shares.size / 2 + 1e5
            self._judge(base.aimed(aim))
            since = since + 1 if self.best()[0] is leader else 0
            request.clock.say(f"Searching policies: {count + 1} tried")

    def _next_aim(self) -> tuple[Attempt, Aim]:
        """Mostly a small step from one of the best attempts, and sometimes a fresh start."""
        draw, ranked = self._random, self.best()
        base = ranked[min(int(draw.expovariate(1.0)), len(ranked) - 1)]
        if draw.random() < 0.25:
            base = self._idle
        small = base.aim is not None and draw.random() < 0.5
        hold = base.aim.hold if base.aim and draw.random() < 0.6 else draw.choice(_HOLDS)
        reach = self._between(0.02, 1.0) if small else self._between(0.1, 5.0)
        stalls = not small and draw.random() < 0.3
        return base, Aim(
            reach,
            hold if self._request.max_phases > 1 else 1.0,
            softness=self._between(0.03, 0.5),
            early=self._between(0.03, 1.0),
            early_hold=self._between(0.02, 1.0) * (draw.random() < 0.7),
            stall=reach * draw.random() if stalls else None,
            trust=draw.choice((0.0, 0.3)) if small else draw.choice((0.3, 1.0)),
            inertia=self._between(4, 100) if small else self._between(1, 4),
            strict=draw.random() < 0.35,
        )

    def _between(self, low: float, high: float) -> float:
        return low * (high / low) ** self._random.random()

    def _judge(self, attempt: Attempt) -> None:
        """Score an attempt by the low end of its mean gain, on more trials the better it looks."""
        bar = max(self.scores.values(), default=-math.inf)
        for trials in (self._first, 3 * self._first, 9 * self._first):
            gains = attempt.gains(trials)
            error = float(gains.std()) / math.sqrt(len(gains))
            if not attempt.trials or gains.mean() + error <= bar or attempt is self._idle:
                break
        self._left -= len(gains) * self._trial_cost(self._steps) if attempt.trials else 0
        self.scores[attempt] = float(gains.mean()) - error
        if not attempt.trials or self._request.target is not None:
            self._watch(attempt)

    def _watch(self, attempt: Attempt) -> None:
        """Pay for watching an attempt's victims block by block, once."""
        if attempt in self._watched:
            return
        self._watched.add(attempt)
        environment, (visits, _) = self._request.problem.environment, attempt.seen
        self._steps = float(np.diff(attempt.plan.ends, prepend=0) @ visits.sum(axis=1))
        valuing = 0 if environment.acyclic else len(visits) * self._valuing()
        self._left -= attempt.trials * (self._trial_cost(self._steps) + valuing)
        self._left -= 0 if attempt.trials else attempt.replay_cost

    def _valuing(self) -> float:
        return _VALUING + 100 * self._request.problem.environment.n_states

    def _trial_cost(self, steps: float) -> float:
        """One victim's `steps`, its planning if it averages, and the value of its last policy."""
        problem = self._request.problem
        environment, scenario = problem.environment, problem.scenario
        if scenario.learner == "average":
            sweeps = 0.1 if environment.acyclic else 0.2 / (1 - environment.discount)
            steps += sweeps * scenario.episodes * len(environment.target)
        return steps + (0 if environment.acyclic else self._valuing())
