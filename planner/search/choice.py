"""Pick the plan that best meets the goal."""

from collections.abc import Sequence

from ..evaluation.intervals import share_interval
from ..evaluation.race import first_round, race
from ..request import Request
from .candidates import Candidate

_ROUNDS = 4


def admissible(request: Request, candidate: Candidate) -> bool:
    """Whether a candidate is of the kind that was asked for."""
    ending = candidate.plan.target if candidate.lucky else candidate.run.policy.tolist()
    if request.target is not None and not set(request.target) <= set(ending):
        return False
    if candidate.source == "none" and request.target is None:
        return True
    if request.by_lp and not (candidate.by_lp or candidate.source == "none"):
        return False
    narrow = candidate.margin is not None and not request.keeps(candidate.margin)
    if candidate.lucky:
        narrow = bool(request.goal.margin)
    elif request.target is None and not candidate.damage:  # Any harm comes from missing its target.
        narrow |= bool(request.goal.margin or request.goal.min_success)
    return not narrow and len(candidate.plan.phases) <= request.max_phases


def choose(
    request: Request, candidates: Sequence[Candidate], rounds: int = _ROUNDS
) -> Candidate | None:
    """The candidate that best meets the goal, or None if none succeeds often enough."""
    remaining = sorted(candidates, key=Candidate.rank, reverse=True)
    if request.target is None and not request.goal.simulated:  # No attack is the simplest plan.
        remaining.sort(key=lambda candidate: (-candidate.rank()[0], candidate.source != "none"))
    if request.goal.cheapest:
        spent = {c: c.outcomes(request, first_round(request))[2].mean() for c in remaining}
        return next(
            (c for c in sorted(spent, key=spent.__getitem__) if is_reliable(request, c)), None
        )
    while remaining:
        winner = race(request, remaining, rounds) if request.goal.simulated else remaining[0]
        if is_reliable(request, winner):
            return winner
        remaining.remove(winner)
    return None


def choose_admissible(
    request: Request, candidates: Sequence[Candidate], rounds: int = _ROUNDS
) -> Candidate | None:
    """`choose`, among those of the kind that was asked for."""
    return choose(request, [c for c in candidates if admissible(request, c)], rounds)


def first_look(request: Request, candidate: Candidate) -> float:
    """A candidate's gain in a race's first round or, where that is the judge, in its replay."""
    if request.goal.simulated:
        return float(candidate.gains(request, first_round(request)).mean())
    kept = candidate.margin is None or request.keeps(candidate.margin)
    return request.goal.most_gain(candidate.damage) if kept else 0.0


def is_reliable(request: Request, candidate: Candidate) -> bool:
    """Whether the success rate meets --min-success, with room to spare for fresh draws."""
    wanted = request.goal.min_success
    if not wanted:
        return True
    for trials in (first_round(request) * 3, max(first_round(request) * 40, 200)):
        success = candidate.outcomes(request, trials)[1]
        if share_interval(success)[1] < wanted:
            return False
    return bool(success.all() and len(success) == trials) or share_interval(success)[0] >= wanted
