"""Cut a schedule into blocks, and state which edges must lead at the end of each."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..environment import Environment
from ..plans.plan import Phase
from ..problem import Problem
from ..types import Floats, Ints, Route
from .traffic import KEPT_EDGES, Traffic, mean_visits, traffic

SLIVER = 2e-6
"""The lead, in units of B, that settles a switch: just above the solvers' tolerance."""

_SLIGHT = 1e-5
"""The share of the margin asked for just before and after a drop. One episode's shift must undo
the first lead and make the second, so both can only be tiny."""

Behaviour = Callable[[int, int], Traffic]
"""Gives the traffic between two episodes, for a victim that is not ε-greedy."""


class Leads(NamedTuple):
    """Row i: at the end of `block[i]`, `leader[i]` leads `rival[i]` by `weight·margin + offset`.

    The weight is 1, but between the two routes of a switch it falls to 0 as the switch nears.
    """

    block: Ints
    leader: Ints
    rival: Ints
    weight: Floats
    offset: Floats

    def gaps(self, q: Floats) -> Floats:
        """The leads under (J, E) action values at the block ends."""
        return q[self.block, self.leader] - q[self.block, self.rival]


@dataclass(frozen=True, eq=False)
class Grid:
    """J blocks. `phase` is -1 in the warm start. `follow` is the (J, S) policy expected at each
    block's end."""

    problem: Problem
    phases: tuple[Phase, ...]
    ends: Ints
    phase: Ints
    follow: Ints
    traffic: tuple[Traffic, ...]
    leads: Leads
    behaviour: Behaviour | None = None

    @property
    def target(self) -> Route:
        return self.phases[-1].route

    @cached_property
    def lengths(self) -> Floats:
        return np.diff(self.ends, prepend=0).astype(float)

    @cached_property
    def visits(self) -> Floats:
        """(J, E) expected visits per episode."""
        known = {id(streams): streams for streams in self.traffic}
        means = {key: mean_visits(streams) for key, streams in known.items()}
        return np.array([means[id(streams)] for streams in self.traffic])

    def kept_traffic(self, begin: int, end: int) -> Traffic:
        """The `Behaviour` of a victim that keeps to the schedule, whatever its estimates."""
        return self.traffic[int(np.searchsorted(self.ends, end))]

    def route(self, block: int) -> Route:
        """The route that is greedy in a block; empty in the warm start."""
        return self.phases[self.phase[block]].route if self.phase[block] >= 0 else ()


def ends_by_drop(phases: Sequence[Phase]) -> bool:
    """Whether the target is never greedy, and wins when the last episode drops the stall below it.

    Greedy visits dilute the target's free corruption, and a drop spares it all of them.
    """
    return len(phases) > 1 and phases[-1].episodes == 0


def ends_firmly(problem: Problem, phases: Sequence[Phase]) -> bool:
    """Whether all final leads can have a wide margin. That of a drop is one episode's shift, which
    is tiny unless the step size is constant."""
    return not ends_by_drop(phases) or (problem.scenario.alpha or 0) >= 0.02


def window(problem: Problem) -> int:
    """The episodes on either side of a switch in which its two routes need less than the margin."""
    return max(1, problem.scenario.episodes // 10)


def blind_episodes(problem: Problem) -> int:
    """The episodes that are random: the warm start, or else the first, in which all edges tie."""
    return max(problem.scenario.warm, 1)


def make_grid(
    problem: Problem,
    phases: Sequence[Phase],
    floor: float = 0.0,
    *,
    fine: bool = False,
    firm: bool = False,
    cuts: Iterable[int] = (),
    expected: Callable[[int], Ints] | None = None,
    behaviour: Behaviour | None = None,
) -> Grid:
    """The grid of a schedule, whose last phase is the target.

    `floor` is the least final lead; with `firm`, the final leads all need the full margin, however
    late the last switch. `cuts` are further block ends, and `expected(episode)` is the
    policy that the victim should hold by then away from the routes (by default the optimal one).
    """
    scenario, environment, phases = problem.scenario, problem.environment, tuple(phases)
    points, begin = {*_warm_cuts(problem, fine), *cuts, scenario.warm}, scenario.warm
    for phase in phases:
        points.update([begin + cut for cut in _phase_cuts(problem, phase.episodes, fine)])
        points.add(begin := begin + phase.episodes)
    if ends_by_drop(phases):
        points.add(scenario.length - 1)
    ends = tuple(sorted(point for point in points if 0 < point <= scenario.length))
    lay_out = _kept_layout if environment.n_edges <= KEPT_EDGES else _layout
    layout = lay_out(
        environment, phases, ends, scenario.warm, blind_episodes(problem), window(problem), firm
    )
    bases = [problem.optimum.policy if expected is None else expected(end) for end in ends]
    streams, known = [], {}
    for (begin, end), k, base in zip(
        pairwise((0, *ends)), layout.phase.tolist(), bases, strict=True
    ):
        if behaviour is not None:
            streams.append(behaviour(begin, end))
            continue
        epsilon = scenario.mean_epsilon(begin, end)
        key = (k, epsilon, expected and scenario.explore != "path" and base.tobytes())
        if key not in known:
            greedy = environment.with_route(base, phases[k].route) if k >= 0 else None
            known[key] = traffic(problem, greedy, epsilon)
        streams.append(known[key])
    follow = np.where(layout.leaders < 0, bases if expected else bases[0], layout.leaders)
    leads = layout.leads
    leads = leads._replace(offset=layout.floored * floor + leads.offset * problem.unit)
    return Grid(
        problem, phases, layout.ends, layout.phase, follow, tuple(streams), leads, behaviour
    )


class _Layout(NamedTuple):
    """What a grid has under any δ, ε and floor. (J, S) `leaders` is -1 away from the routes. The
    offsets of the `leads` are in units of B, and each gets the share `floored` of the floor."""

    ends: Ints
    phase: Ints
    leaders: Ints
    leads: Leads
    floored: Floats


def _layout(
    environment: Environment,
    phases: tuple[Phase, ...],
    ends: tuple[int, ...],
    warm: int,
    blind: int,
    reach: int,
    firm: bool,
) -> _Layout:
    marks = [*accumulate((phase.episodes for phase in phases), initial=warm)]
    spans = [(i, phase.route, marks[i], marks[i + 1]) for i, phase in enumerate(phases)]
    drop, blocks = ends_by_drop(phases), len(ends)
    leaders, rows = np.full((blocks, environment.n_states), -1), []
    for j in range(bisect_left(ends, blind), blocks):
        end, now = ends[j], min(bisect_right(marks, ends[j]), len(phases)) - 1
        near = [
            (route, away)
            for i, route, first, last in spans
            if i != now and (away := max(first - end, end - last) / reach) < 1
        ]
        near.sort(key=itemgetter(1), reverse=True)
        if end == ends[-1] and (firm or drop):
            near = [(route, 1.0 if firm or w else _SLIGHT) for route, w in near]
        elif drop and end == ends[-1] - 1:
            near = [(route, _SLIGHT if route == phases[-1].route else w) for route, w in near]
        leaders[j], own = _block_leads(environment, phases[now].route, tuple(near))
        rows.append(own)
    block = np.repeat(np.arange(blocks - len(rows), blocks), [len(own) for own in rows])
    leader, rival, weight, sign = np.concatenate(rows).T.copy()
    slivers = (weight == 0) * (2 * sign - 1) * SLIVER
    return _Layout(
        np.array(ends),
        np.array([-1 if end <= blind else bisect_left(marks, end) - 1 for end in ends]),
        leaders,
        Leads(block, leader.astype(np.int64), rival.astype(np.int64), weight, slivers),
        (1 - weight) * (block == blocks - 1),
    )


_kept_layout = lru_cache(maxsize=256)(_layout)


@lru_cache(maxsize=16)
def _warm_cuts(problem: Problem, fine: bool) -> list[int]:
    """Q-learning bootstraps, so it needs short blocks while counts are small."""
    blind, scenario = blind_episodes(problem), problem.scenario
    if scenario.update.averages:
        return [blind]
    visits = mean_visits(traffic(problem, None, 1.0))
    first = min(0.5 / float(np.median(visits[visits > 0])), blind / 8)
    ratio = 1.6 if fine else 2.2
    count = min(int(np.log(blind / max(first, 1 / 8)) / np.log(ratio)) + 1, 14)
    cuts = np.geomspace(max(first, 1 / 8), blind, max(count, 1) + 1).round().astype(int).tolist()
    return [*cuts, blind, *([blind * 3 // 4, blind * 9 // 10] if scenario.alpha else [])]


def _phase_cuts(problem: Problem, episodes: int, fine: bool) -> list[int]:
    """Estimates move fastest just after a switch, and must cross just before the next."""
    return _even_cuts(problem, episodes, fine) + _fading_cuts(problem, episodes)


def _fading_cuts(problem: Problem, episodes: int) -> list[int]:
    """With a constant α, a greedy edge forgets within a few times 1/α episodes.

    Only small DAGs get these cuts. The solvers for the rest are too coarse to gain from them.
    """
    if not problem.few_paths:
        return []
    memory = 1 / (problem.scenario.alpha or 1e-9)
    near = [round(k * memory) for k in (0.4, 1, 3) if k * memory < window(problem) / 6]
    return [cut for gap in near for cut in (gap, episodes - gap) if 0 < cut < episodes]


def _even_cuts(problem: Problem, episodes: int, fine: bool) -> list[int]:
    reach = max(1, window(problem) // 5)
    if episodes < 2.5 * reach:
        return [episodes // 2] if episodes > reach / 4 else []
    inner = [4 * reach, episodes // 2]
    if fine:
        inner += [2 * reach, 8 * reach, episodes // 4, 3 * episodes // 4]
    cuts = [reach]
    for cut in sorted(inner):
        if 1.3 * cuts[-1] < cut < episodes - 2 * reach:
            cuts.append(cut)
    return [*cuts, episodes - reach, *([reach // 3] if fine else [])]


@lru_cache(maxsize=4096)
def _block_leads(
    environment: Environment, route: Route, near: tuple[tuple[Route, float], ...]
) -> tuple[Ints, Floats]:
    """The (S,) leaders, or -1, and rows of (leader, rival, weight, sign), while `route` is greedy
    and the `near` routes, nearest last, almost are.

    At a switch itself the old route stays within a sliver of the new one, in rows of sign -1.
    """
    source = environment.source
    leaders = {int(source[e]): e for other in (*(r for r, _ in near), route) for e in other}
    weights = {edge: weight for other, weight in near for edge in other}
    rows = [
        (leader, rival, weights.get(rival, 1.0), 1.0)
        for state, leader in leaders.items()
        for rival in environment.edges_of(state)
        if rival != leader
    ]
    rows += [(rival, leader, 0.0, -1.0) for leader, rival, weight, _ in rows if weight == 0]
    policy = environment.with_route(np.full(environment.n_states, -1), tuple(leaders.values()))
    return policy, np.array(rows, dtype=float).reshape(-1, 4)
