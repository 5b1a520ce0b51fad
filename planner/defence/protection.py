"""Which edges are worth protecting."""

import csv
import io
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...models.names import edge_name
from ...models.types import Route
from ..evaluation.certifying import certified_radius
from ..evaluation.rates import planned_run
from ..lanes import in_lanes
from ..request import Request
from .exact_radius import exact_radius
from .least_break import BreakSearch
from .mean_field_radius import unbreakable
from .proved_radius import ProvedRadius, proved_radius

_GAIN = 1.3
"""A first guess at the factor by which one protected edge raises `safe_below`."""


@dataclass(frozen=True)
class Protection:
    """The radii with one more edge protected. `protect` is the edge as `--protect` takes it."""

    state: str
    action: str
    protect: str
    safe_below: float
    planned_safe_below: float
    breaks_at: float


def protections(
    request: Request, count: int, breaker: BreakSearch, safe: ProvedRadius, certified: float
) -> list[Protection]:
    """Try the edges that the break shifts most. Protecting any other would leave it standing."""
    if breaker.best is None:
        return []
    problem, plan = request.problem, breaker.best.plan
    run = planned_run(plan)
    counts = run.visits * np.diff(plan.ends, prepend=0)[:, None]
    use = (counts * np.abs(run.shifts)).sum(axis=0) / np.maximum(counts.sum(axis=0), 1.0)
    edges = np.argsort(-use, kind="stable")[:count]
    edges = edges[use[edges] > 1e-6 * use.max()].tolist()

    names = [edge_name(problem.environment, edge) for edge in edges]
    victims = [problem.changed(protect=(*problem.scenario.protect, _as_option(n))) for n in names]

    def planned(place: int, own: Request) -> tuple[float, float] | None:
        if unbreakable(own := replace(own, problem=victims[place])):
            return math.inf, math.inf
        if own.clock.expired():
            return None
        own.clock.say(f"Protecting edge {place + 1} of {len(edges)}")
        radii = _again(own, plan.target, safe)
        return radii if math.isfinite(radii[1]) or own.clock.remaining > 0 else None

    def real(place: int, own: Request) -> float:
        if unbreakable(own := replace(own, problem=victims[place])):
            return math.inf
        return certified_radius(own, _GAIN * certified, certified)

    # One kind of job mostly needs the interpreter and the other does not, so they take turns.
    done = in_lanes(
        request, [partial(job, k) for k in range(len(edges)) for job in (planned, real)]
    )
    found = [
        Protection(*name, _as_option(name), safe_below, *radii)
        for name, radii, safe_below in zip(names, done[::2], done[1::2], strict=True)
        if radii
    ]
    return sorted(found, key=lambda row: (-float(f"{row.breaks_at:.4g}"), -row.planned_safe_below))


def _again(request: Request, target: Route, safe: ProvedRadius) -> tuple[float, float]:
    """Both radii with less work, for a victim that is at least as `safe` as before."""
    breaker = BreakSearch(replace(request, effort=0.5))
    breaker.try_near_routes()
    breaker.try_routes([(0.0, target)])
    proved = exact_radius(request, breaker)
    proved = proved or proved_radius(request, safe, breaker.delta, breaker.scale, 2)
    return proved.delta, breaker.delta


def _as_option(name: tuple[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(name)
    return text.getvalue().removesuffix("\r\n")
