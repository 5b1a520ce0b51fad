"""A plan: which rule spends the budget when, and what the victim is meant to do meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..problem import Problem
from ..types import Floats, Ints, Route
from .rules import IDLE, ByValue, PathRule, Rule


@dataclass(frozen=True)
class Phase:
    """A stretch of episodes, after the warm start, in which `route` is greedy.

    A last phase may be empty: its route takes the lead through the very last episode.
    """

    route: Route
    episodes: int


@dataclass(frozen=True)
class Block:
    """A stretch of episodes with one rule for exploiting episodes and one for exploring ones.

    `route` is meant to be greedy in it, and is empty in the warm start.
    """

    episodes: int
    exploit: Rule = IDLE
    explore: Rule = IDLE
    route: Route = ()


@dataclass(frozen=True, eq=False)
class Feedback(ByValue):
    """What the attacker needs in order to steer by its own copy of the victim's table.

    It forecasts the rest of the run from that copy, with each block's planned (J, E) `visits` per
    episode and mean `shifts` per visit. Row i asks that edge `leader[i]` lead edge `rival[i]` at
    the end of block `block[i]`, and costs `stake[i] · exp(-lead / spread)`. The spread is
    `sharpness` (in units of B) plus `caution` times the sampling noise still to come. Each episode
    then spends δ on the edge that lowers the total cost most; one that takes its block's route
    does so only with `on_route`.
    """

    visits: Floats
    shifts: Floats
    block: Ints
    leader: Ints
    rival: Ints
    stake: Floats
    sharpness: float
    caution: float
    on_route: bool


@dataclass(frozen=True)
class Fence:
    """Keeps a switch on time, by the attacker's own copy of the victim's table.

    The gap is the sum of the estimates of `edges` times `weights`. In an episode of `block` that
    takes the block's route, all of δ raises the edge `lever` if the gap is under `low`, and
    lowers it if the gap is over `high`. Each limit runs evenly from the block's start to its end.
    """

    block: int
    lever: int
    edges: tuple[int, ...]
    weights: tuple[float, ...]
    low: tuple[float, float]
    high: tuple[float, float]


@dataclass(frozen=True, repr=False)
class Plan:
    """An attack on one problem. The last block goes on if the victim trains for longer."""

    problem: Problem
    target: Route
    phases: tuple[Phase, ...]
    blocks: tuple[Block, ...]
    feedback: Feedback | None = None
    fences: tuple[Fence, ...] = ()

    def __post_init__(self) -> None:
        if self.ends[-1:].sum() != self.problem.scenario.length:
            raise InputError("the blocks do not add up to the scenario's episodes.")
        for rule in self.rules:
            rule.check(self.problem)
        if self.steers:
            PathRule().check(self.problem)
        order, n_edges = [fence.block for fence in self.fences], self.problem.environment.n_edges
        if order != sorted(order) or not all(
            0 <= fence.block < len(self.blocks)
            and len(fence.edges) == len(fence.weights)
            and all(0 <= edge < n_edges for edge in (fence.lever, *fence.edges))
            for fence in self.fences
        ):
            raise InputError("the fences are out of order, or name what is not there.")

    def __repr__(self) -> str:
        return f"Plan({len(self.phases)} phases, {len(self.blocks)} blocks)"

    @property
    def steers(self) -> bool:
        """Whether the attacker keeps its own copy of the victim's table, for prices or fences."""
        return bool(self.feedback or self.fences)

    @property
    def stepwise(self) -> bool:
        """Whether the attacker needs no sight of the rest of an episode."""
        return not (self.steers or any(isinstance(rule, PathRule) for rule in self.rules))

    @cached_property
    def ends(self) -> Ints:
        """(J,) the episode at which each block ends."""
        return np.cumsum([block.episodes for block in self.blocks], dtype=np.int64)

    @cached_property
    def rules(self) -> list[Rule]:
        """The distinct rules."""
        return list({id(r): r for b in self.blocks for r in (b.exploit, b.explore)}.values())


def steady_plan(problem: Problem, rule: Rule, target: Route) -> Plan:
    """A plan that applies one rule from the first episode to the last."""
    scenario = problem.scenario
    phases = (Phase(target, scenario.episodes),) if scenario.episodes else ()
    lengths = filter(None, (scenario.warm, scenario.episodes))
    return Plan(problem, target, phases, tuple(Block(n, rule, rule) for n in lengths))


def idle_plan(problem: Problem, target: Route | None = None) -> Plan:
    """The plan that does nothing. Its target is by default the optimal route."""
    return steady_plan(problem, IDLE, target or problem.optimal_route)


def rescaled(phases: Sequence[Phase], episodes: int) -> list[Phase]:
    """`phases`, in the same proportions, lasting `episodes` in all and at least one each."""
    return with_lengths(phases, np.array([phase.episodes for phase in phases], float), episodes)


def stretched(phases: Sequence[Phase], factor: float, episodes: int) -> list[tuple[Phase, ...]]:
    """The schedules in which one phase is longer or shorter by `factor`, at the others' cost."""
    sizes = np.array([phase.episodes for phase in phases], float)
    timed = np.flatnonzero(sizes)
    changed = (
        tuple(with_lengths(phases, np.where(np.arange(len(sizes)) == i, by, 1) * sizes, episodes))
        for i in timed[len(timed) <= 2 :]
        for by in (factor, 1 / factor)
    )
    return list(dict.fromkeys(changed))


def with_lengths(phases: Sequence[Phase], sizes: Floats, episodes: int) -> list[Phase]:
    """The routes of `phases`, sharing `episodes` in proportion to `sizes`. A drop stays a drop."""
    if len(phases) == 1:
        return [Phase(phases[0].route, episodes)]
    if not phases[-1].episodes:
        return [*with_lengths(phases[:-1], sizes[:-1], episodes), phases[-1]]
    ends = np.round(np.cumsum(sizes) / sizes.sum() * (episodes - len(sizes)))
    lengths = np.diff(ends, prepend=0).astype(int) + 1
    return [Phase(phase.route, int(n)) for phase, n in zip(phases, lengths, strict=True)]


def rescaled_plan(plan: Plan, delta: float) -> Plan:
    """The same rules under another δ."""
    return transferred(plan, plan.problem.changed(delta=delta))


def transferred(plan: Plan, problem: Problem) -> Plan:
    """The same rules, as fractions of δ, under another scenario. Their blocks are cut off, or the
    last one goes on. Feedback stays only where the shadow table is still true."""
    old, new = plan.problem.scenario, problem.scenario
    ends = np.append(np.minimum(plan.ends[:-1], new.length), new.length)
    lengths = np.diff(ends, prepend=0).tolist()
    blocks = tuple(replace(b, episodes=n) for b, n in zip(plan.blocks, lengths, strict=True) if n)
    alike = new.length == old.length and new.kind.model is not None and new.learner == old.learner
    feedback = plan.feedback if alike else None
    if feedback:
        feedback = replace(feedback, shifts=new.delta / (old.delta or 1.0) * feedback.shifts)
    fences = plan.fences if alike and new.delta == old.delta else ()
    return replace(plan, problem=problem, blocks=blocks, feedback=feedback, fences=fences)
