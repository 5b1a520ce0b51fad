"""Pick the plan that does most damage in simulation, with or without feedback."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..models.plan import Feedback
from ..models.types import Floats
from ..simulator.trials import run_trials
from .candidates import Candidate
from .request import Request
from .validation import CHOOSING


def steered(candidate: Candidate, sharpness: float, caution: float, near: float = 1.0) -> Candidate:
    """The candidate with feedback that holds the leads of its grid."""
    leads, run = candidate.grid.leads, candidate.run
    final = leads.block == len(candidate.grid.ends) - 1
    stake = np.where(final | (leads.weight == 1), 1.0, near)
    feedback = Feedback(
        run.visits, run.shifts, leads.block, leads.leader, leads.rival, stake, sharpness, caution
    )
    return replace(candidate, plan=replace(candidate.plan, feedback=feedback))


@dataclass
class _Entry:
    candidate: Candidate
    damage: Floats = field(default_factory=lambda: np.zeros(0))


def choose(request: Request, candidates: Sequence[Candidate]) -> Candidate | None:
    """Race the candidates on shared draws."""
    entries = [_Entry(c) for c in candidates]
    for entry in entries:
        plan = entry.candidate.plan
        entry.damage = run_trials(plan, 300, request.run.seed, stream=CHOOSING).damage
    return max(entries, key=lambda e: e.damage.mean()).candidate if entries else None
