"""Which edges are worth protecting."""

import csv
import io
import math
from dataclasses import dataclass, replace

import numpy as np

from ...models.names import edge_name
from ...models.types import Route
from ..evaluation.certifying import certified_radius
from ..evaluation.rates import planned_run
from ..request import Request
from .exact_radius import exact_radius
from .least_break import BreakSearch
from .mean_field_radius import unbreakable
from .proved_radius import ProvedRadius, proved_radius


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
    found = []
    for done, edge in enumerate(edges):
        if request.clock.expired():
            break
        request.clock.say(f"Protecting edge {done + 1} of {len(edges)}")
        name = edge_name(problem.environment, edge)
        guarded = problem.changed(protect=(*problem.scenario.protect, _as_option(name)))
        share = replace(request.part(min(1.0, 2 / (len(edges) - done))), problem=guarded)
        radii = (math.inf, math.inf) if unbreakable(share) else _again(share, plan.target, safe)
        if math.isfinite(radii[1]) or share.clock.remaining > 0:
            real = math.inf if unbreakable(share) else certified_radius(share, certified, certified)
            found.append(Protection(*name, _as_option(name), real, *radii))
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
