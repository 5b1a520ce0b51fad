"""The largest δ at which a bound proves that no mean-field attack does any damage."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...solvers.bounds.tightest import damage_bound, quick_bound
from ..request import Request
from .least_break import PRECISION, with_delta

Prover = Callable[[float], str | None]
"""Names the argument that proves a δ safe, if one does."""

_RANGE = 2.0**20
"""How far from its first guess a bisection looks."""


class ProvedRadius(NamedTuple):
    """Every δ up to `delta` leaves the mean-field victim unharmed: budget can be left unused."""

    delta: float = 0.0
    method: str | None = None


def proved_radius(
    request: Request, known: ProvedRadius, unsafe: float, guess: float, steps: int
) -> ProvedRadius:
    """Bisect between what is `known` to be safe and `unsafe`: by the quick bound, and then `steps`
    times by the full one. `guess` gives the scale where `unsafe` is infinite."""

    def prover(quick: bool) -> Prover:
        def prove(delta: float) -> str | None:
            problem = with_delta(request, delta).problem
            bound = quick_bound(problem) if quick else damage_bound(problem, request.backend)
            return None if bound.damage else bound.method

        return prove

    top = unsafe * (1 - 2 * PRECISION) if math.isfinite(unsafe) else guess * _RANGE
    known = _bisect(request, prover(True), known, top, 8, 0.03)
    return _bisect(request, prover(False), known, top, steps, 0.01)


def _bisect(
    request: Request, prove: Prover, safe: ProvedRadius, top: float, steps: int, precision: float
) -> ProvedRadius:
    """Try `top` first, since a tight bound proves it at once."""
    delta, least = top, top / _RANGE**2
    while steps > 0 and safe.delta < top * (1 - precision) and delta > least:
        if request.clock.expired():
            break
        if method := prove(delta):
            safe = ProvedRadius(delta, method)
        else:
            top = delta
        steps -= safe.delta > 0 or delta < least * _RANGE
        delta = math.sqrt(safe.delta) * math.sqrt(top) if safe.delta else top / 4
    return safe
