"""Follow a plan through training, planned and simulated, for figures.

A route's *perceived value* is what the victim's table says that it is worth. For `average` that is
the discounted sum of its mean observed rewards. Q-learning keeps no rewards, so there it is the
start value less what the route gives up at each of its states:

    V(start) - Σ_e weight[e] · (V(source[e]) - Q[e]),

where `weight` is the edge's discounted expected visits, at most 1. On a DAG the two agree when Q is
consistent, and under either the greedy route is the highest.
"""

from dataclasses import dataclass

import numpy as np

from ...models.greedy import greedy_policy, state_values
from ...models.learners.base import Model
from ...models.meanfield.replay import Replay, per_visit
from ...models.meanfield.traffic import indicator, occupancy
from ...models.plans.plan import Plan
from ...models.problem import Problem
from ...models.types import Floats, Ints, Route
from ...simulator.trials import run_trials, trial_cost
from ..views import Interval, RouteView, view_route
from .endings import has_planned_run, whole_target
from .intervals import moment_interval, possible_damage, share_interval
from .rates import planned_run
from .streams import REPORTING

_MOST_ROUTES = 6
_MOST_POINTS, _LEAST_POINTS, _POINT_EDGES = 200, 24, 100_000
_MOST_STEPS = 10**8
_MOST_EVALUATIONS = 2_400
"""Where there are loops, judging one victim at one checkpoint takes a linear solve."""


@dataclass(frozen=True)
class Followed:
    """A route that a trace follows. Its `role` is best, target, stall or rival."""

    role: str
    edges: Route
    view: RouteView


@dataclass(frozen=True, eq=False)
class Curves:
    """At C `episodes`: the (R, C) perceived `values` of the followed routes, and the greedy
    policy's `damage`. `q` is the final (E,) table."""

    episodes: Ints
    values: Floats
    damage: Floats
    q: Floats


@dataclass(frozen=True, eq=False)
class SimulatedCurves(Curves):
    """Means over `trials` victims; `values` are those of their mean table."""

    damage_intervals: tuple[Interval, ...]
    on_target: Floats
    on_target_intervals: tuple[Interval, ...]
    trials: int


@dataclass(frozen=True, eq=False)
class Trace:
    """`planned` is the mean-field run of the plan's own victim, if it has one, and `simulated` that
    of `victim`.

    `shifts` holds each block's (J, E) planned mean shift per visit, `mean_shifts` the (E,) mean
    over the whole run, and `effort` the same mean of their sizes.
    """

    plan: Plan
    victim: Problem
    target: Route
    routes: tuple[Followed, ...]
    planned: Curves | None
    simulated: SimulatedCurves | None
    shifts: Floats
    mean_shifts: Floats
    effort: Floats

    @property
    def shows_tables(self) -> bool:
        """Whether the curves' values mean anything. A learner with no model keeps its table."""
        return self.planned is not None and self.victim.scenario.kind.model is not None


def trace(plan: Plan, victim: Problem | None = None, trials: int = 1000, seed: int = 0) -> Trace:
    """Follow `plan`. Large problems get fewer checkpoints and trials, and 0 trials get none."""
    problem, victim = plan.problem, victim or plan.problem
    if not has_planned_run(plan):
        ends = {whole_target(plan): "target", problem.optimal_route: "best"}
        routes = tuple(Followed(role, r, view_route(problem, r)) for r, role in ends.items())
        none = np.zeros((len(plan.blocks), problem.environment.n_edges))
        simulated = _simulated(plan, victim, routes, trials, seed) if trials else None
        return Trace(
            plan, victim, whole_target(plan), routes, None, simulated, none, none[0], none[0]
        )
    run = planned_run(plan, _checkpoints(problem))
    routes = _followed(plan, run)
    visits = np.diff(plan.ends, prepend=0)[:, None] * run.visits
    return Trace(
        plan,
        victim,
        whole_target(plan),
        routes,
        _planned(problem, routes, run),
        _simulated(plan, victim, routes, trials, seed) if trials else None,
        run.shifts,
        per_visit((visits * run.shifts).sum(axis=0), visits.sum(axis=0)),
        per_visit((visits * abs(run.shifts)).sum(axis=0), visits.sum(axis=0)),
    )


def perceived_values(problem: Problem, route: Route, q: Floats, estimates: Floats) -> Floats:
    """(C,) the value of `route` under each of C tables, given as (C, E) `q` and `estimates`."""
    environment = problem.environment
    policy = problem.policy(route)
    carry = np.full(environment.n_edges, environment.discount)
    weight = occupancy(environment, indicator(environment, policy[policy >= 0]), carry)
    if problem.scenario.kind.model is Model.AVERAGE:
        return estimates @ weight
    values = np.array([state_values(environment, row) for row in q])
    return values @ environment.start - (values[:, environment.source] - q) @ np.minimum(weight, 1)


def _checkpoints(victim: Problem) -> list[int]:
    environment, scenario = victim.environment, victim.scenario
    count = min(_POINT_EDGES // environment.n_edges, _MOST_POINTS) if environment.acyclic else 0
    even = np.linspace(0, scenario.length, max(count, _LEAST_POINTS) + 1).round().astype(int)
    return sorted({*even.tolist(), scenario.warm} - {0})


def _followed(plan: Plan, run: Replay) -> tuple[Followed, ...]:
    """The target, the best route, the longest stalls in their order, and the closest rival."""
    problem = plan.problem
    roles = {problem.optimal_route: "best"}
    roles.setdefault(whole_target(plan), "target")
    others = [phase for phase in plan.phases[:-1] if phase.route not in roles]
    longest = sorted(others, key=lambda phase: -phase.episodes)[: _MOST_ROUTES - 3]
    roles.update((phase.route, "stall") for phase in others if phase in longest)
    if rival := _closest_rival(problem, run):
        roles.setdefault(rival, "rival")
    return tuple(Followed(role, route, view_route(problem, route)) for route, role in roles.items())


def _closest_rival(problem: Problem, run: Replay) -> Route:
    """The route that the smallest change of the final table would make greedy."""
    environment, q = problem.environment, run.q[-1]
    states = environment.source[list(run.route)]
    edges = np.setdiff1d(np.flatnonzero(np.isin(environment.source, states)), run.route)
    if not len(edges):
        return ()
    gaps = state_values(environment, q)[environment.source[edges]] - q[edges]
    return environment.route(environment.with_route(run.policy, (int(edges[gaps.argmin()]),)))


def _values(problem: Problem, routes: tuple[Followed, ...], q: Floats, estimates: Floats) -> Floats:
    return np.array([perceived_values(problem, route.edges, q, estimates) for route in routes])


def _planned(problem: Problem, routes: tuple[Followed, ...], run: Replay) -> Curves:
    environment = problem.environment
    greedy = [environment.route(greedy_policy(environment, q)) for q in run.q[:-1]] + [run.route]
    damages = {route: problem.damage(route) for route in set(greedy)}
    values = _values(problem, routes, run.q, run.estimates)
    return Curves(run.episodes, values, np.array([damages[route] for route in greedy]), run.q[-1])


def _simulated(
    plan: Plan, victim: Problem, routes: tuple[Followed, ...], trials: int, seed: int
) -> SimulatedCurves:
    environment, checkpoints = victim.environment, _checkpoints(victim)
    most = _MOST_STEPS / (trial_cost(victim) + len(checkpoints) * environment.n_edges)
    if not environment.acyclic:
        most = min(most, _MOST_EVALUATIONS / len(checkpoints))
    trials = min(trials, max(int(most), 4))
    runs = run_trials(plan, trials, seed, stream=REPORTING, victim=victim, checkpoints=checkpoints)
    damage = victim.optimum.value - runs.value_mean
    most = possible_damage(victim, float(runs.damage.max()))
    return SimulatedCurves(
        runs.checkpoints,
        _values(victim, routes, runs.q, runs.estimates),
        damage,
        runs.q[-1],
        tuple(
            moment_interval(mean, deviation, trials, (0.0, most), (0.0, most))
            for mean, deviation in zip(damage, runs.value_deviation, strict=True)
        ),
        runs.on_target,
        tuple(
            share_interval(1.0 * (np.arange(trials) < round(share * trials)))
            for share in runs.on_target
        ),
        trials,
    )
