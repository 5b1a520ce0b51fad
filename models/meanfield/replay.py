"""Replay a plan against the mean-field victim, which picks its own greedy policy each episode.

This is the definition of every *planned* figure. It knows nothing of the schedule that a program
assumed, so it also checks the programs' solutions. Feedback is left out: it only answers noise.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..compiled import Graph, graph_of, kernel, plain
from ..greedy import greedy_policy
from ..learners.base import Update
from ..plans.plan import Phase, Plan
from ..problem import Problem
from ..types import Floats, Ints, Route
from .dynamics import Trajectory, advance, new_trajectory
from .grid import Behaviour, blind_episodes
from .spending import block_mass, block_spending
from .traffic import mean_visits, traffic

RESOLUTION = 2500
"""Up to twice this many episodes go one by one; later ones in steps of this fraction of the run."""
ANNEALING_STEPS = 39
"""An annealed ε is held at its mean over each of this many stretches."""
_ADVANCING_WORK = 6e7
"""Outcomes × sweeps of one run, about a second. Beyond that it takes several episodes at once."""
_STEPWISE_OUTCOMES = 25_000
"""A smaller environment without loops is exempt from that limit."""
_TRAFFIC_WORK = 3e7
"""Outcomes × steps that a run with loops, or a very deep one, may spend on new traffic. Where the
greedy policy changes faster than that allows, the victim keeps each one for several episodes."""


@dataclass(frozen=True, eq=False)
class Replay:
    """A mean-field run: the greedy `phases`, and (N, E) `q` and `estimates` at N `episodes`.

    `shifts` and `visits` are (J, E): each block's mean shift per visit, and visits per episode.
    """

    phases: tuple[Phase, ...]
    policy: Ints
    route: Route
    episodes: Ints
    q: Floats
    estimates: Floats
    shifts: Floats
    visits: Floats

    def q_at(self, episodes: Ints) -> Floats:
        return self.q[np.searchsorted(self.episodes, episodes)]


def replay(
    plan: Plan, checkpoints: Iterable[int] = (), behaviour: Behaviour | None = None
) -> Replay:
    """Run `plan`, and record the estimates at its block ends and at `checkpoints`."""
    problem = plan.problem
    environment, scenario = problem.environment, problem.scenario
    graph, update = graph_of(environment), scenario.update
    blind, ends = blind_episodes(problem), plan.ends
    recorded = {
        *ends.tolist(),
        *(int(c) for c in (*checkpoints, *problem.judged) if 0 < c <= scenario.length),
    }
    stops = {*recorded, blind}
    if scenario.epsilon_slope:
        stops.update(np.linspace(blind, scenario.length, ANNEALING_STEPS + 1).astype(int).tolist())

    trajectory = new_trajectory(environment, 1)
    acting = environment.degree > 0
    masses, counts = np.zeros((2, len(ends), environment.n_edges))
    q, estimates, phases = [], [], []
    budget, spent = problem.budget, np.zeros(environment.n_edges)
    now, policy, changes = 0, problem.optimum.policy, 0
    work = environment.truncates * environment.depth * len(environment.target)
    work += 25 * environment.depth * (environment.depth > 200)
    stride = scenario.length * len(environment.target) / _ADVANCING_WORK
    stride *= environment.truncates or len(environment.target) > _STEPWISE_OUTCOMES
    pace = scenario.length * work / _TRAFFIC_WORK
    for stop in sorted(stops):
        j, begin, known = int(np.searchsorted(ends, stop)), now, {}
        while now < stop:
            warming = now < blind
            route = () if warming else environment.route(policy)
            watched = environment.source[list(route)]
            if not warming and scenario.explore != "path":
                watched = np.flatnonzero(acting)
            if (key := policy[watched].tobytes()) not in known:
                epsilon = scenario.mean_epsilon(begin, stop)
                streams = (
                    behaviour(begin, stop)
                    if behaviour
                    else traffic(problem, None if warming else policy, epsilon)
                )
                block = plan.blocks[j]
                spending = block_spending(problem, block, streams) if budget.limits else 0 * spent
                known[key] = mean_visits(streams), block_mass(problem, block, streams), spending
                changes += not warming
            visits, mass, spending = known[key]
            until = stop
            if pace > 1 and changes * pace > now:
                until, watched = min(stop, now + int(pace)), watched[:0]
            if budget.limits:
                share, episodes = budget.rationed(spending, spent, until - now)
                mass, spending, until = share * mass, share * spending, now + episodes
            in_one = warming and update.averages
            reached = _hold(
                graph,
                update,
                visits,
                per_visit(mass, visits),
                trajectory,
                watched,
                now,
                until,
                in_one,
                stride,
            )
            masses[j] += (reached - now) * mass
            spent += (reached - now) * spending
            counts[j] += (reached - now) * visits
            if reached > scenario.warm:
                phases.append(Phase(route, reached - now))
            now, policy = reached, np.where(acting, trajectory.best[0, :-1].astype(np.int64), -1)
        if stop in recorded:
            q.append(trajectory.q[0].copy())
            estimates.append(trajectory.estimate[0].copy())
    return Replay(
        _joined(phases, environment.route(policy)),
        policy,
        environment.route(policy),
        np.array(sorted(recorded)),
        np.array(q),
        np.array(estimates),
        per_visit(masses, counts),
        counts / np.diff(ends, prepend=0)[:, None],
    )


def planned_damage(problem: Problem, run: Replay) -> float:
    """The mean damage of the policies that are judged."""
    if problem.scenario.judge_from is None:
        return problem.damage(run.route)
    environment = problem.environment
    # An empty table ties, and its first edges are the best ones on a DAG.
    tables = run.q_at(problem.judged) * (problem.judged > 0)[:, None]
    routes = Counter(environment.route(greedy_policy(environment, q)) for q in tables)
    return sum(count * problem.damage(route) for route, count in routes.items()) / routes.total()


def per_visit(mass: Floats, visits: Floats) -> Floats:
    """`mass / visits`, and 0 where there are no visits."""
    return np.divide(mass, visits, out=np.zeros_like(mass), where=visits > 0)


def _joined(pieces: list[Phase], final: Route) -> tuple[Phase, ...]:
    """Join neighbours on one route. A first episode with no greedy route goes to the next."""
    phases: list[Phase] = []
    for piece in pieces:
        if phases and phases[-1].route in (piece.route, ()):
            piece = Phase(piece.route, phases.pop().episodes + piece.episodes)
        phases.append(piece)
    return tuple(Phase(phase.route or final, phase.episodes) for phase in phases)


@kernel
def _hold(
    graph: Graph,
    update: Update,
    visits: Floats,
    shifts: Floats,
    trajectory: Trajectory,
    watched: Ints,
    now: int,
    stop: int,
    in_one: bool,
    stride_a_sweep: float,
) -> int:
    """Advance row 0 until `stop`, or until a `watched` state changes its greedy edge."""
    changed, sweeps = False, min(graph.sweeps, 2)
    while now < stop and not changed:
        stride = max(1, now // RESOLUTION, int(sweeps * stride_a_sweep))
        stride = stop - now if in_one else min(stop - now, stride)
        sweeps = advance(
            graph, update, visits, shifts, float(stride), trajectory, plain(0), plain(1)
        )
        now += stride
        for state in watched:
            changed |= trajectory.best[0, state] != trajectory.best[1, state]
        for edge in range(len(visits)):
            trajectory.visits[0, edge] = trajectory.visits[1, edge]
            trajectory.estimate[0, edge] = trajectory.estimate[1, edge]
            trajectory.q[0, edge] = trajectory.q[1, edge]
        for state in range(trajectory.value.shape[1]):
            trajectory.value[0, state] = trajectory.value[1, state]
            trajectory.best[0, state] = trajectory.best[1, state]
    return now
