"""A fast, approximate solver for the schedule LP, which also tunes the lengths of the phases.

It climbs a soft minimum of the leads. Each step forecasts the run, prices the edges by the
derivative, and moves the spending toward the dearest by projected Adam, so every iterate is within
the budget. With episode sight of paths too many to list, `frank_wolfe` takes the steps instead. It
needs an acyclic environment.
The searches rank schedules with it, and it fits those whose LP is too large.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...models.budgets import Budget
from ...models.clock import Clock
from ...models.compiled import graph_of
from ...models.meanfield.dynamics import new_adjoint, packed_trajectory
from ...models.meanfield.grid import Grid
from ...models.meanfield.packing import (
    Packed,
    by_lead,
    by_pair,
    packed,
    pairs_of,
    unpacked,
    zero_vectors,
)
from ...models.meanfield.replay import per_visit
from ...models.plans.plan import Phase, with_lengths
from ...models.plans.rules import weakened
from ...models.types import Floats, Ints
from ..fit import Fit
from ..programs.budget_rows import (
    Network,
    Rules,
    by_mode,
    mixed_chances,
    step_rule,
    table_rules,
    tabulates,
)
from .adam import FLOW, LISTS, PATHS, STEPS, AscentState, AscentTask, climb
from .frank_wolfe import MOST_STEPS, ListSteps
from .rationing import rations_of

_UNWATCHED_WORK = 1_000_000
"""Steps × blocks × edges between two looks at the clock: a few hundredths of a second."""
_FIRST_MULTIPLIER = 0.5
"""The force on a tie at a switch before it has been learned: half that of all other leads."""


@dataclass(frozen=True, eq=False)
class Ascent:
    """Where an ascent ended. `score` is the soft minimum that it climbed."""

    grid: Grid
    margin: float
    score: float
    _task: AscentTask
    _state: AscentState
    _lists: ListSteps | None
    _share: float
    """What the limits on the run leave of its last spending."""

    def _blocks(self, vectors: Packed) -> Floats:
        return unpacked(vectors, len(self.grid.ends))

    @cached_property
    def _lengths(self) -> Floats:
        return self._blocks(self._state.lengths)

    @cached_property
    def phases(self) -> tuple[Phase, ...]:
        """The schedule, with the lengths that the ascent reached."""
        grid = self.grid
        sizes = np.bincount(grid.phase + 1, self._lengths, len(grid.phases) + 1)[1:]
        return tuple(with_lengths(grid.phases, sizes, grid.problem.scenario.episodes))

    @property
    def shifts(self) -> Floats:
        """(J, E) mean shifts per visit."""
        return self._blocks(self._state.shifts)

    @property
    def counts(self) -> Floats:
        """(E,) expected visits in the whole run."""
        return self._blocks(self._state.trajectory.visits[1:])[-1]

    @property
    def gaps(self) -> Floats:
        """The grid's leads."""
        return by_lead(self._task.pairs, self._state.gaps)

    def q_at(self, episode: int) -> Floats:
        """(E,) the action values at the block end nearest to `episode`."""
        return self._blocks(self._state.trajectory.q[1:])[self._nearest(episode)]

    def _nearest(self, episode: int) -> int:
        return int(np.abs(self._lengths.cumsum() - episode).argmin())

    def expected(self, episode: int) -> Ints:
        """The greedy policy at the block end nearest to `episode`."""
        return self._policies[self._nearest(episode)]

    @cached_property
    def _policies(self) -> Ints:
        best = self._blocks(self._state.trajectory.best[1:])[:, :-1].astype(np.int64)
        return np.where(self.grid.problem.environment.degree > 0, best, -1)

    @cached_property
    def fit(self) -> Fit:
        """The solution as rules. It suits the grid only if the lengths were left alone."""
        if self._lists:
            rules = self._lists.rules()
        elif self._task.form == PATHS:
            rules = table_rules(self._blocks(self._state.spending))
        else:
            vectors = self._state.portion if self._task.form == STEPS else self._state.spending
            rules = [self._rules(j, spending) for j, spending in enumerate(self._blocks(vectors))]
        if self._share < 1:
            weak = {rule: weakened(rule, self._share) for pair in rules for rule in pair}
            rules = [(weak[exploit], weak[explore]) for exploit, explore in rules]
        return Fit(self.grid, rules, self.gaps, self.margin)

    def _rules(self, block: int, spending: Floats) -> Rules:
        grid = self.grid
        streams, rules = grid.traffic[block], []
        if self._task.form == STEPS:
            return by_mode(streams, [step_rule(share) for share in spending])
        for stream, mass in zip(streams, spending, strict=False):
            network = Network(grid.problem, stream, grid.route(block))
            rules.append(network.rule(per_visit(mass, stream.visits)[network.edge]))
        return by_mode(streams, rules)


def ascend(
    grid: Grid,
    steps: int,
    softness: float = 0.01,
    stretch: bool = False,
    shortest: int = 1,
    held: int = 0,
    clock: Clock | None = None,
    reserve: float = 0.0,
) -> Ascent:
    """Take `steps` steps, or as many as `clock` allows.

    `softness`, in units of B, is the final temperature of the soft minimum, and `stretch` lets the
    phases change their lengths, down to about `shortest` episodes, or `held` for the last. The
    share `reserve` of each limit on the run is left unspent.
    """
    problem, blocks, task = grid.problem, len(grid.ends), _task_of(grid, shortest, held)
    budget = problem.budget.less(reserve)
    state, lists = _start(grid, task, budget), ListSteps(grid) if task.form == LISTS else None
    graph, update = graph_of(problem.environment), problem.scenario.update
    stretch = stretch and len(grid.phases) > 1
    steps = min(steps, MOST_STEPS) if lists else steps
    run = partial(climb, graph, update, task, state, steps, problem.unit, softness, stretch)
    stride = 1 if lists else max(1, _UNWATCHED_WORK // grid.visits.size)
    shifts = np.zeros_like(grid.visits)
    for step in range(0, steps, stride):
        if step and clock and clock.expired():
            break
        run(step, min(step + stride, steps))
        if lists:
            prices, lengths = unpacked(state.adjoint.price, blocks), unpacked(state.lengths, blocks)
            lists.step(prices, lengths, shifts)
            state.shifts[:] = packed(shifts)
    share = 1.0
    if budget.limits:
        shifts, lengths = unpacked(state.shifts, blocks), unpacked(state.lengths, blocks)
        share = budget.affordable(lengths @ (grid.visits * np.abs(shifts)))
        state.shifts[:] = packed(share * shifts)
    margin, score = run(steps, steps + 1)
    return Ascent(grid, margin, score, task, state, lists, share)


def _task_of(grid: Grid, shortest: int, held: int) -> AscentTask:
    problem, environment, leads = grid.problem, grid.problem.environment, grid.leads
    blocks, n_edges = grid.visits.shape
    form = PATHS if tabulates(problem) else STEPS if problem.budget.per_step else FLOW
    form = LISTS if form == FLOW and problem.sees_paths else form
    paths, shares = np.zeros((0, 0), dtype=np.int64), np.zeros((blocks, 2))
    if form == PATHS:
        paths = problem.paths.steps
        known = {id(streams): streams for streams in grid.traffic}
        mixed = {key: mixed_chances(problem, streams) for key, streams in known.items()}
        chances = np.array([[mixed[id(streams)]] for streams in grid.traffic])
    elif form == LISTS:
        chances = np.zeros((blocks, 0, 0))
    else:
        chances = np.zeros((blocks, 2, n_edges))
        for j, streams in enumerate(grid.traffic):
            for i, stream in enumerate(streams):
                through = np.bincount(environment.source, stream.visits)[environment.source]
                chances[j, i], shares[j, i] = per_visit(stream.visits, through), stream.share
    pairs = pairs_of(leads.block, leads.leader, leads.rival, n_edges)
    return AscentTask(
        form,
        packed(grid.visits),
        packed(grid.phase, -1.0),
        bool(grid.phase[-1] > 0),
        problem.corruptible * problem.scenario.strength,
        paths,
        packed(chances),
        packed(shares),
        environment.start,
        pairs,
        by_pair(pairs, leads.weight, np.inf),
        by_pair(pairs, leads.offset),
        float(shortest),
        float(max(shortest, held)),
    )


def _start(grid: Grid, task: AscentTask, budget: Budget) -> AscentState:
    environment, rows = grid.problem.environment, len(task.visits)
    shifts, drift, power = zero_vectors((3, *task.visits.shape))
    gaps, forces, multipliers = zero_vectors((3, len(task.weight)))
    multipliers["entries"] = _FIRST_MULTIPLIER
    return AscentState(
        packed(grid.lengths),
        shifts,
        zero_vectors((rows, *task.steps.shape) if task.form == PATHS else task.chances.shape),
        zero_vectors(task.chances.shape),
        packed_trajectory(environment, grid.problem.scenario.update, rows),
        new_adjoint(environment, rows, zero_vectors),
        gaps,
        forces,
        multipliers,
        zero_vectors((2, environment.n_states + 1)),
        zero_vectors((environment.n_edges,)),
        np.zeros((2, len(grid.phases))),
        drift,
        power,
        rations_of(budget),
    )
