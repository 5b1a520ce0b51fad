"""Which schedules can end on a given target: a search over their prefixes, by `LeadProgram`.

A *choice* is what fixes the visit rates in a phase: a path under path exploration, and an edge for
every state under step exploration. A *prefix* is the choices so far, each with the episode in which
it begins. The first begins when the warm start ends, and the others at `switch_times`.

A choice extends a prefix only if it can lead at that moment, and choices are built edge by edge, so
one question that fails removes all that would follow from it. Those questions only prune: one that
stays open counts as possible. The last question is whether the target leads by the margin at the
end. It is asked again on halved blocks, with a smaller allowance, if the caller wants.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ...models import sizes
from ...models.clock import Work
from ...models.learners.base import Model
from ...models.meanfield.course import Course, Stretch
from ...models.meanfield.grid import blind_episodes
from ...models.meanfield.replay import RESOLUTION
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...models.types import Route
from ..backend import Backend
from ..programs.budget_rows import is_exact
from ..programs.lead_milp import Answer, LeadProgram, Verdict

Prefix = tuple[Stretch, ...]

_SWITCH_SHARES = (1.0, 0.93, 0.5, 0.99, 0.8, 0.25, 0.97, 0.05, 0.995)
"""Of --episodes, the most useful first. Greedy visits wear a target down, so the best last phase
is mostly short."""
ALLOWANCES = (0.07, 0.025, 0.008)
"""The share of B that the adversary gets on top, at each level of a `Course`. Each is about twice
the largest error that `benchmarks/proof_blocks.py` has measured."""
_STRIDING_ALPHA = 0.3
"""A long replay takes several episodes at once. With a larger α, that gains the adversary more than
the least allowance."""
_PRUNING_NODES = 12
"""For a question that only prunes."""
_WIDENINGS, _WIDENING_NODES, _WIDER = 8, 40, 0.002
"""How often, and with how many nodes, an example is sought that bears so much more of B."""
_KEPT_PROGRAMS = 64
"""Each holds a few megabytes in HiGHS."""


def proves_schedules(problem: Problem) -> bool:
    """Whether the programs describe just this victim, and all that this adversary can do to it."""
    scenario = problem.scenario
    if scenario.kind.model is not Model.WATKINS or scenario.explore not in ("path", "step"):
        return False
    if scenario.judge_from is not None:
        return False
    if (scenario.alpha or 0.0) > _STRIDING_ALPHA and scenario.length > 2 * RESOLUTION:
        return False
    small = problem.few_paths and problem.environment.n_edges <= sizes.PROOF_EDGES
    return small and scenario.strength > 0 and is_exact(problem)


def _goes_by_episodes(problem: Problem) -> bool:
    """Whether a run is short enough for blocks of single episodes, which need no allowance."""
    scenario, environment = problem.scenario, problem.environment
    pairs, steps = int(environment.degree @ environment.degree), problem.paths.steps.size
    work = scenario.warm**2 * pairs * (steps + 3 * environment.n_edges)
    replayed_so = scenario.warm <= 2 * RESOLUTION
    return not scenario.episodes and replayed_so and work <= sizes.EXACT_RANGES_WORK


def random_q_bound(problem: Problem, backend: Backend, ceiling: float) -> float | None:
    """A bound on every attack on a Q-learner that only explores, or None for another victim.

    It asks only `lead_dual`, on single episodes, of the targets within the `ceiling`.
    """
    if not (proves_schedules(problem) and _goes_by_episodes(problem)):
        return None
    tree = ScheduleTree(problem, 0.0, backend, Work(math.inf))
    for route in sorted(problem.paths.routes, key=problem.damage, reverse=True):
        boxed = problem.damage(route) <= ceiling + problem.tolerance
        if (
            boxed
            and tree.ask(Schedule((), route), len(ALLOWANCES), 0).verdict is not Verdict.IMPOSSIBLE
        ):
            return problem.damage(route)
    return None


def switch_times(problem: Problem, count: int | None = None) -> tuple[int, ...]:
    """The episodes, counted from the very first, before which a phase can begin. The last is the
    end of the run, where it is a drop. A coarser grid has only `count` of them."""
    scenario, blind = problem.scenario, blind_episodes(problem)
    times = {scenario.warm + round(share * scenario.episodes) for share in _SWITCH_SHARES[:count]}
    return tuple(sorted(time for time in times if time > blind))


@dataclass(frozen=True)
class Schedule:
    """A `prefix` that lasts to the end, when `target` leads."""

    prefix: Prefix
    target: Route

    def phases(self, problem: Problem) -> tuple[Phase, ...]:
        """As paths, of which neighbours differ."""
        scenario, phases = problem.scenario, list[Phase]()
        marks = [scenario.warm, *(stretch.begin for stretch in self.prefix[1:]), scenario.length]
        routes = [problem.environment.route(problem.policy(s.edges)) for s in self.prefix]
        lengths = [*np.diff(marks).tolist()[: len(routes)], 0]
        for route, length in zip([*routes, self.target], lengths, strict=True):
            if phases and phases[-1].route == route:
                length += phases.pop().episodes
            phases.append(Phase(route, length))
        return tuple(phases)


class ScheduleTree:
    """Keeps every answer, so that targets share their prefixes. `margin` is in reward units,
    and `times` is the number of switch times."""

    def __init__(
        self,
        problem: Problem,
        margin: float,
        backend: Backend,
        work: Work,
        times: int | None = None,
    ) -> None:
        self._problem, self._margin = problem, margin / problem.unit
        self._backend, self._work = backend, work
        self._blind, self._end = blind_episodes(problem), problem.scenario.length
        self.times = switch_times(problem, times)
        self.levels = len(ALLOWANCES) + _goes_by_episodes(problem)
        """Those of the blocks. One that has no allowance has single episodes."""
        self._pruned: dict[tuple[Prefix, int, Route], bool] = {}
        self._program = lru_cache(_KEPT_PROGRAMS)(partial(_new_program, problem, backend, work))

    @property
    def goes_on(self) -> bool:
        """Whether there is both work and time left."""
        return self._work.goes_on(self._backend.clock)

    def schedules(self, target: Route, phases: int) -> Iterator[Schedule]:
        """All with just this many phases that the pruning leaves. The list is complete only if
        the search still `goes_on` after it."""
        if not self.times:
            yield from [Schedule((), target)] * (phases == 1)
            return
        for prefix in self._prefixes(phases - 1):
            for moment in self._moments(prefix):
                if moment < self._end:
                    for choice in self._choices(prefix, moment, target):
                        yield Schedule((*prefix, Stretch(moment, choice)), target)
                elif not set(target) <= set(prefix[-1].edges):
                    yield Schedule(prefix, target)

    def ask(self, schedule: Schedule, level: int, nodes: float = math.inf) -> Answer:
        """Whether the victim can be kept to `schedule`."""
        program = self._program_for(schedule.prefix, self._end, level)
        return program.ask(self._end, schedule.target, self._margin, nodes)

    def widened(self, schedule: Schedule, level: int, example: Answer) -> Answer:
        """An example with more to spare, whose maximisers may then do without the allowance."""
        program = self._program_for(schedule.prefix, self._end, level)
        for _ in range(_WIDENINGS):
            wanted = example.handicap + _WIDER
            wider = program.ask(self._end, schedule.target, self._margin, _WIDENING_NODES, wanted)
            if wider.verdict is not Verdict.POSSIBLE:
                break
            example = wider
        return example

    def _prefixes(self, length: int) -> Iterator[Prefix]:
        if not length:
            yield ()
            return
        for prefix in self._prefixes(length - 1):
            for moment in self._moments(prefix):
                if moment < self._end:
                    for choice in self._choices(prefix, moment, ()):
                        yield (*prefix, Stretch(moment, choice))

    def _moments(self, prefix: Prefix) -> list[int]:
        """Those at which the next phase can begin, the latest first."""
        if not prefix:
            return [self._blind]
        return [time for time in reversed(self.times) if time > prefix[-1].begin]

    def _choices(self, prefix: Prefix, moment: int, edges: Route) -> Iterator[Route]:
        """The choices with these `edges` that may take over from `prefix` at `moment`."""
        if not self.goes_on or (edges and not self._may_lead(prefix, moment, edges)):
            return
        if following := self._undecided(edges):
            for edge in following:
                yield from self._choices(prefix, moment, tuple(sorted((*edges, edge))))
        elif not prefix or edges != prefix[-1].edges:
            yield edges

    def _undecided(self, edges: Route) -> range:
        """The edges of the next state that a choice must settle, if there is one."""
        environment = self._problem.environment
        if self._problem.scenario.explore == "path":
            states = [int(environment.onward[edges[-1]]) if edges else 0]
        else:
            states = sorted({*environment.source.tolist()} - {*environment.source[list(edges)]})
        return next((environment.edges_of(s) for s in states if s < environment.n_states), range(0))

    def _may_lead(self, prefix: Prefix, moment: int, edges: Route) -> bool:
        if (key := (prefix, moment, edges)) not in self._pruned:
            # Under path exploration a later question settles the same for the price of this one.
            # But `lead_dual` knows nothing of limits on the run, and would leave far too many.
            later = self._problem.scenario.explore == "path" and not self._problem.budget.limits
            nodes = 0 if prefix and later else _PRUNING_NODES
            answer = self._program_for(prefix, moment, 0).ask(moment, edges, 0.0, nodes)
            self._pruned[key] = answer.verdict is Verdict.IMPOSSIBLE
        return not self._pruned[key]

    def _program_for(self, prefix: Prefix, moment: int, level: int) -> LeadProgram:
        """One program serves all moments, unless a constant α needs short blocks before each."""
        shared = prefix and not self._problem.scenario.alpha
        moments = tuple(reversed(self._moments(prefix))) if shared else (moment,)
        return self._program(prefix, moments, level)


def _new_program(
    problem: Problem,
    backend: Backend,
    work: Work,
    prefix: Prefix,
    moments: tuple[int, ...],
    level: int,
) -> LeadProgram:
    """As a method, it would tie the cached programs into a cycle that outlives the search."""
    exact = level == len(ALLOWANCES)
    course = Course(
        problem, prefix, moments, problem.scenario.length.bit_length() if exact else level
    )
    return LeadProgram(course, 0.0 if exact else ALLOWANCES[level], backend, work)
