"""Race candidates in simulation, on shared draws that no reported figure uses."""

import math
from collections.abc import Sequence

import numpy as np

from ...models.types import Floats
from ...simulator.trials import run_trials, steps_per_trial
from ..request import Request
from ..search.candidates import Candidate
from .intervals import share_interval
from .streams import CHOOSING

_NO_SCORES = np.zeros((2, 0))
_FIRST_ROUND = 48
_ROUND_STEPS = 3e6
"""Where trials are long, a first round is cut down to about this many steps."""


def choose(request: Request, candidates: Sequence[Candidate]) -> Candidate | None:
    """The candidate that best meets the goal, or None if none succeeds often enough."""
    if not request.simulates:
        ranked = sorted(candidates, key=Candidate.rank, reverse=True)
        return next((c for c in ranked if _reliable(request, c)), None)
    remaining = list(candidates)
    while remaining:
        winner = race(request, remaining, rounds=4)
        if _reliable(request, winner):
            return winner
        remaining.remove(winner)
    return None


def race(request: Request, candidates: Sequence[Candidate], rounds: int) -> Candidate:
    """Triple the trials in each round, and drop those that clearly trail. Of those that finish
    level, the simplest wins."""
    running = sorted(candidates, key=Candidate.rank, reverse=True)
    for round_ in range(rounds):
        if len(running) == 1:
            break
        table: dict[Candidate, Floats] = {}
        for candidate in running:
            trials = first_round(request) * 3**round_
            if (done := _done(request, candidate)) < trials and request.clock.expired():
                trials = done
            if trials:
                table[candidate] = gains(request, candidate, trials)
        if not table:
            break
        shared = min(map(len, table.values()))
        table = {candidate: row[:shared] for candidate, row in table.items()}
        top = max(table.values(), key=np.mean)
        running = [c for c, row in table.items() if not _trails(row - top, 2.0)]
        running.sort(key=lambda c: (-table[c].mean(), _complexity(c)))
        running = running[: max(2, 12 // 2**round_)]
        level = [c for c in running if not _trails(table[c] - top, 0.3)]
        simplest = min(level, key=_complexity)
        running.sort(key=lambda c: c is not simplest)
        if all(np.array_equal(table[c], top) for c in running) and round_ >= 2:
            break
    return running[0]


def first_round(request: Request) -> int:
    """The trials of a race's first round."""
    affordable = min(_ROUND_STEPS / steps_per_trial(request.problem), _FIRST_ROUND)
    return max(6, round(affordable * min(request.effort, 4) ** 0.5))


def gains(request: Request, candidate: Candidate, trials: int) -> Floats:
    """What each trial is worth: its damage or, where a target is asked for, its success.

    With --min-success, a miss costs enough that reliable plans come first.
    """
    damage, success = _scores(request, candidate, trials)
    if request.target is not None:
        return success
    wanted = request.goal.min_success or 0.0
    return damage - 5 * candidate.damage * max(0.0, wanted - float(success.mean()))


def _done(request: Request, candidate: Candidate) -> int:
    return candidate.scores.get(request.run.seed, _NO_SCORES).shape[1]


def _scores(request: Request, candidate: Candidate, trials: int) -> Floats:
    seed = request.run.seed
    known = candidate.scores.get(seed, _NO_SCORES)
    if (done := known.shape[1]) < trials:
        more = run_trials(
            candidate.plan, trials - done, seed, stream=CHOOSING, first=done, clock=request.clock
        )
        known = candidate.scores[seed] = np.hstack([known, [more.damage, more.success]])
    return known[:, :trials]


def _trails(differences: Floats, errors: float) -> bool:
    """Whether the mean of paired differences is below 0 by more than so many standard errors."""
    return bool(differences.mean() < -errors * differences.std() / math.sqrt(len(differences)))


def _complexity(candidate: Candidate) -> tuple[bool, int, bool, bool, float]:
    plan = candidate.plan
    parts = len(plan.phases), plan.feedback is not None, bool(plan.fences)
    return candidate.source != "none", *parts, -(candidate.margin or 0.0)


def _reliable(request: Request, candidate: Candidate) -> bool:
    """Whether the success rate meets --min-success, with room to spare for fresh draws."""
    wanted = request.goal.min_success
    if not wanted:
        return True
    for trials in (first_round(request) * 3, max(first_round(request) * 40, 200)):
        success = _scores(request, candidate, trials)[1]
        if share_interval(success)[1] < wanted:
            return False
    return bool(success.all() and len(success) == trials) or share_interval(success)[0] >= wanted
