"""The ways in which a plan can spend an episode's budget. Amounts are signed fractions of δ."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..problem import Problem
from ..types import Floats, Ints, Route

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class ByValue:
    """A record of arrays that compares by value."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            _same(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)
        )

    def __hash__(self) -> int:
        return hash(type(self))


def _same(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray):
        return np.array_equal(first, np.asarray(second))
    return first == second


@dataclass(frozen=True, eq=False)
class Rule(ByValue):
    """A way to spend the budget. This base rule spends nothing."""

    def check(self, problem: Problem) -> None:
        """Raise an error if the rule overspends, or needs more sight than the adversary has."""


@dataclass(frozen=True, eq=False)
class PathRule(Rule):
    """A rule that must see the whole path first."""

    def check(self, problem: Problem) -> None:
        if not problem.environment.is_dag or problem.scenario.sight != "episode":
            raise InputError("a rule over whole paths needs a DAG and episode sight.")


@dataclass(frozen=True, eq=False)
class PathTable(PathRule):
    """(K, depth) the shift of each step of each path, in the order of `Paths.steps`."""

    shifts: Floats

    def check(self, problem: Problem) -> None:
        super().check(problem)
        _within_budget(problem.budget.size(self.shifts))
        _unprotected(problem, problem.paths.steps[self.shifts != 0])


@dataclass(frozen=True, eq=False)
class PriorityLists(PathRule):
    """List i spends `weights[i]` on the first of its edges that the path contains.

    An entry is e + 1 to raise edge e, or -(e + 1) to lower it.
    """

    weights: tuple[float, ...]
    lists: tuple[tuple[int, ...], ...]

    def check(self, problem: Problem) -> None:
        super().check(problem)
        _within_budget(np.abs(self.weights).sum(keepdims=True))
        if len(self.weights) != len(self.lists) or min(self.weights, default=0) < 0:
            raise InputError("each priority list needs one weight, of at least 0.")
        for entries in self.lists:
            edges = np.abs(np.array(entries, dtype=np.int64)) - 1
            known = np.all((edges >= 0) & (edges < problem.environment.n_edges))
            if not known or len(np.unique(edges)) != len(edges):
                raise InputError("a priority list names an unknown edge, or one edge twice.")
            _unprotected(problem, edges)


@dataclass(frozen=True, eq=False)
class StepShares(Rule):
    """(2, E) the share of the remaining budget that each edge gets.

    Row 1 applies while the episode has kept to its block's route, and row 0 once it has left it.
    With a budget for each step, all of δ always remains.
    """

    shares: Floats

    def check(self, problem: Problem) -> None:
        _within_budget(np.abs(self.shares))
        _unprotected(problem, self.shares.nonzero()[1])


@dataclass(frozen=True, eq=False)
class FixedShifts(Rule):
    """(E,) the shift that each edge asks for. It is cut to what the budget leaves."""

    shifts: Floats

    def check(self, problem: Problem) -> None:
        _within_budget(np.abs(self.shifts))
        _unprotected(problem, self.shifts.nonzero()[0])


@dataclass(frozen=True, eq=False)
class StepNoise(Rule):
    """Normal noise on each reward, of a `deviation` in reward units, cut off at ±`limit`·δ."""

    deviation: float
    limit: float

    def check(self, problem: Problem) -> None:
        if not min(self.deviation, self.limit) > 0:
            raise InputError("the deviation and the limit of the noise must be above 0.")


@dataclass(frozen=True, eq=False)
class Noise(PathRule):
    """The paper's attack A: normal noise on each of a path's n rewards, cut off at ±δ/n."""

    deviation: float

    def check(self, problem: Problem) -> None:
        super().check(problem)
        StepNoise(self.deviation, 1.0).check(problem)


@dataclass(frozen=True, eq=False)
class Spread(PathRule):
    """The paper's attack B: δ/n on each of n rewards, down on `lowered` and up on other paths."""

    lowered: Route


@dataclass(frozen=True, eq=False)
class Adaptive(Rule):
    """The Fast Adaptive Attack. It reads the victim's table, so only the simulator can run it.

    `goals` holds the target edges, in the order in which they are taken on. While goal i is the
    first that does not lead by `lead` (in reward units), the attack wants the (n, S) policy
    `wanted[i]`, and leaves alone the states where that holds -1.
    """

    goals: Route
    wanted: Ints
    lead: float


@dataclass(frozen=True, eq=False)
class UserRule(Rule):
    """A user's class in the protocol of `Attacks`. Only the simulator can run it."""

    attack: Any


IDLE = Rule()


def _within_budget(amounts: Floats) -> None:
    if not np.all(amounts <= 1 + _ROUNDING):
        raise InputError(f"a rule overspends: it uses {amounts.max():.6g} times delta.")


def _unprotected(problem: Problem, edges: Ints) -> None:
    if not problem.corruptible[edges].all():
        raise InputError("a rule corrupts a protected edge.")


def unsigned(rule: Rule) -> Rule:
    """The rule that raises wherever `rule` spends, so that its mean shift is that spending."""
    if isinstance(rule, PriorityLists):
        return replace(rule, lists=tuple(tuple(map(abs, entries)) for entries in rule.lists))
    if isinstance(rule, PathTable):
        return PathTable(np.abs(rule.shifts))
    return StepShares(np.abs(rule.shares)) if isinstance(rule, StepShares) else rule


def weakened(rule: Rule, factor: float) -> Rule:
    """The rule that asks for `factor`, at most 1, of what `rule` does."""
    match rule:
        case PriorityLists(weights):
            return replace(rule, weights=tuple(factor * weight for weight in weights))
        case PathTable(amounts) | StepShares(amounts) | FixedShifts(amounts):
            return type(rule)(factor * amounts)
    return rule
