"""A seeded hill climb over attempts, which ends when it has done a fixed amount of work."""

import math
import random
from dataclasses import replace

import numpy as np

from ....models import sizes
from ....models.clock import Clock, Work
from ....simulator.trials import steps_per_trial, trial_cost
from ....solvers.first_order.soft_ascent import STEPS
from ...evaluation.race import race
from ...request import Request
from .attempts import Aim, Attempt, attempt_ends
from .harm import most_aimed_damage

_LEAST_ATTEMPTS, _MOST_ATTEMPTS, _PATIENCE = 3, 300, 100
_WATCHINGS, _FIRST_ROUNDS = 500, 700
"""Trials are so few that the work would pay for this many watchings, or first rounds."""
_ROUNDS, _DOUBT = 3, 0.5
"""Most attempts lose, so one that trails by half a standard error is dropped."""
_ATTEMPT_STEPS = 1e5
"""What aiming an attempt costs apart from its ascent, in simulated steps."""
_OPENING = [(1, 1), (1, 0.13), (3, 1), (0.3, 1), (2, 0.01), (0.3, 0.13), (10, 1), (0.1, 1)]
"""The first aims, as (reach, hold)."""
_HOLDS = (1.0, 0.8, 0.55, 0.3, 0.13, 0.04, 0.01, 0.002, 0.0)
_HASTES = (0.0, 1.0, 0.0, 0.5)
"""Under a limit on the run. With a falling step size, the earliest rewards can weigh the most."""


class PolicySearch:
    """Derives each attempt from one of the best so far, and drops it as soon as it trails."""

    def __init__(self, request: Request) -> None:
        self._request, problem = request, request.problem
        self._random = random.Random(request.run.seed)
        self._work = Work(sizes.POLICY_WORK * request.effort)
        shape = len(attempt_ends(problem)), problem.environment.n_edges
        affordable = self._work.left / (sizes.STEP_WORK * trial_cost(problem))
        trials = min(max(int(affordable / _WATCHINGS), 2), request.goal.watched_trials)
        self._idle = Attempt(request, np.zeros(shape), trials)
        self._watched: set[Attempt] = set()
        hastes = (0.0, 1.0) if problem.budget.limits else (0.0,)
        self._opening = [(*aim, haste) for aim in _OPENING for haste in hastes]
        self._polished = set[Attempt]()
        self._tried = self._since = 0
        self._cost = trial_cost(problem)
        self._watch(self._idle)
        affordable = self._work.left / (sizes.STEP_WORK * self._cost)
        self._first = int(np.clip(affordable / _FIRST_ROUNDS, 3, 24))
        self.scores: dict[Attempt, float] = {}
        self._judge(self._idle)
        if request.target is None:
            self._enough = most_aimed_damage(problem) * (0.999 if trials else 1 - 1e-9)
        else:
            self._enough = 1.0 if trials else math.atan(request.margin / problem.unit) + 0.05

    def best(self) -> list[Attempt]:
        """The attempts, best first."""
        return sorted(self.scores, key=lambda a: (self._finishes(a), self.scores[a]), reverse=True)

    @property
    def finished(self) -> bool:
        """Whether an attempt does all that could be asked, or a part in a thousand less."""
        return any(map(self._finishes, self.scores))

    def _finishes(self, attempt: Attempt) -> bool:
        return bool(attempt.aim and self.scores[attempt] >= self._enough and attempt.target)

    def run(self, clock: Clock) -> None:
        """Climb until the work is done, or little is left to gain."""
        request = self._request = self._request.on(clock)
        while not self.finished and self._tried < _LEAST_ATTEMPTS + _MOST_ATTEMPTS * request.effort:
            spent = self._work.left <= 0 or self._since > _PATIENCE * request.effort
            if (spent and self._tried >= _LEAST_ATTEMPTS) or clock.expired():
                return
            leader = self.best()[0]
            lacks_only_a_lead = self.scores[leader] >= self._enough
            ripe = lacks_only_a_lead or self._tried >= _LEAST_ATTEMPTS
            if leader.aim and leader not in self._polished and ripe:
                self._polished.add(leader)
                base, aim = leader, replace(leader.aim, stall=None, trust=0.3, inertia=2.0)
                aim = replace(aim, strict=aim.strict or lacks_only_a_lead)
            elif self._opening:
                reach, hold, haste = self._opening.pop(0)
                hold = hold if request.max_phases > 1 else 1.0
                base, aim = self._idle, Aim(reach, hold, strict=not self._idle.trials, haste=haste)
            else:
                base, aim = self._next_aim()
            self._watch(base)
            self._spend(6 * STEPS * base.shares.size + _ATTEMPT_STEPS)
            self._judge(base.aimed(aim))
            self._since = self._since + 1 if self.best()[0] is leader else 0
            self._tried += 1
            clock.say(f"Searching policies: {self._tried} tried")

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
            haste=draw.choice(_HASTES) if self._request.problem.budget.limits else 0.0,
        )

    def _between(self, low: float, high: float) -> float:
        return low * (high / low) ** self._random.random()

    def _judge(self, attempt: Attempt) -> None:
        """Race an attempt against the leader, and score it by the low end of its mean gain."""
        request, entries = self._request, [*self.best()[:1], attempt]
        if attempt.trials:
            before = sum(entry.trials_run(request) for entry in entries)
            race(request, entries, _ROUNDS, self._first, _DOUBT)
            self._spend((sum(entry.trials_run(request) for entry in entries) - before) * self._cost)
        for entry in entries:
            gains = entry.gains(request, entry.trials_run(request) or self._first)
            self.scores[entry] = float(gains.mean() - gains.std() / math.sqrt(len(gains)))
        if not attempt.trials or request.target is not None:
            self._watch(attempt)

    def _watch(self, attempt: Attempt) -> None:
        """Pay for watching an attempt's victims block by block, once."""
        if attempt in self._watched:
            return
        self._watched.add(attempt)
        problem, (visits, _) = self._request.problem, attempt.seen
        steps = float(np.diff(attempt.plan.ends, prepend=0) @ visits.sum(axis=1))
        self._cost = steps + trial_cost(problem) - steps_per_trial(problem)
        self._spend(attempt.trials * (self._cost + visits.size) or attempt.replay_cost)

    def _spend(self, steps: float) -> None:
        self._work.spend(sizes.STEP_WORK * steps)
