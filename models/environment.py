"""A finite episodic MDP, held as arrays over edges (state-action pairs) and their outcomes."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .types import Flags, Floats, Ints, Route

DEFAULT_STEP_LIMIT = 10_000


class Transition(NamedTuple):
    """One outcome of taking `action` in `state`. In a graph, the action is the target's name."""

    state: str
    action: str
    target: str
    reward: float
    probability: float = 1.0
    terminated: bool = False


@dataclass(frozen=True)
class Layout:
    """Where a maze's states and edges lie, for drawing. Cells are (row, column)."""

    grid: tuple[tuple[str, ...], ...]
    corridors: Mapping[tuple[str, str], tuple[tuple[int, int], ...]]
    """The cells that each (state, action) walks through, its own first."""


@dataclass(frozen=True, eq=False)
class Environment:
    """An MDP with S states, E edges and O outcomes. Build one with `build_environment`.

    State s owns edges `first_edge[s]:first_edge[s + 1]`, and edge e owns outcomes
    `first_outcome[e]:first_outcome[e + 1]`. Where there is no loop, states are in topological
    order. A policy is an (S,) array of edge ids, with -1 where a state has no edge.
    """

    states: tuple[str, ...]
    actions: tuple[str, ...]
    first_edge: Ints
    first_outcome: Ints
    probability: Floats
    target: Ints
    outcome_reward: Floats
    terminated: Flags
    start: Floats
    discount: float = 1.0
    step_limit: int | None = None
    layout: Layout | None = field(default=None, repr=False, compare=False)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Environment) and self._contents == other._contents
        )

    @cached_property
    def _contents(self) -> tuple[object, ...]:
        """The fields, with arrays as digests, since caches compare environments all the time."""
        parts = (getattr(self, f.name) for f in fields(self) if f.compare)
        return tuple(
            hashlib.sha256((part + 0.0).data).digest() if isinstance(part, np.ndarray) else part
            for part in parts
        )

    def __hash__(self) -> int:
        return hash((self.states[:50], self.n_edges))

    def __repr__(self) -> str:
        return f"Environment({self.n_states} states, {self.n_edges} edges)"

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_edges(self) -> int:
        return len(self.actions)

    @cached_property
    def degree(self) -> Ints:
        """(S,) the number of edges of each state."""
        return np.diff(self.first_edge)

    @cached_property
    def source(self) -> Ints:
        """(E,) the state of each edge."""
        return np.repeat(np.arange(self.n_states), self.degree)

    @cached_property
    def outcome_edge(self) -> Ints:
        """(O,) the edge of each outcome."""
        return np.repeat(np.arange(self.n_edges), np.diff(self.first_outcome))

    @cached_property
    def onward(self) -> Ints:
        """(O,) the state in which the episode goes on, or S where it ends."""
        return np.where(self.terminated, self.n_states, self.target)

    @cached_property
    def reward(self) -> Floats:
        """(E,) mean rewards."""
        return self.over_outcomes(self.outcome_reward)

    @cached_property
    def deterministic(self) -> bool:
        return len(self.target) == self.n_edges

    @cached_property
    def acyclic(self) -> bool:
        return bool(np.all(self.onward > self.source[self.outcome_edge]))

    @cached_property
    def depth(self) -> int:
        """The most steps that a training episode can take."""
        if not self.acyclic:
            return self.step_limit or DEFAULT_STEP_LIMIT
        steps = [0] * (self.n_states + 1)
        sources = self.source[self.outcome_edge].tolist()
        for state, onward in zip(sources[::-1], self.onward.tolist()[::-1], strict=True):
            steps[state] = max(steps[state], steps[onward] + 1)
        return min(max(steps), self.step_limit or self.n_states)

    @cached_property
    def truncates(self) -> bool:
        """Whether the step limit can cut an episode short."""
        if not self.acyclic:
            return True
        return self.step_limit is not None and self.depth < replace(self, step_limit=None).depth

    @cached_property
    def is_dag(self) -> bool:
        """Whether every episode is a whole path from state 0, chosen by the victim alone."""
        return bool(self.deterministic and self.start[0] == 1 and not self.truncates)

    @cached_property
    def state_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.states)}

    def over_outcomes(self, values: Floats) -> Floats:
        """(E,) each edge's mean of (O,) `values`."""
        return np.add.reduceat(self.probability * values, self.first_outcome[:-1])

    def ahead(self, values: Floats) -> Floats:
        """(E,) each edge's discounted mean of the (S,) `values` of the state that follows."""
        return self.discount * self.over_outcomes(np.append(values, 0.0)[self.onward])

    def edges_of(self, state: int) -> range:
        return range(self.first_edge[state], self.first_edge[state + 1])

    def route(self, policy: Ints) -> Route:
        """The edges that an episode can take under `policy`, in the order of their states."""
        if self.is_dag:
            return self._path(policy)
        taken = np.flatnonzero(policy[self.source[self.outcome_edge]] == self.outcome_edge)
        first = np.searchsorted(self.source[self.outcome_edge[taken]], np.arange(self.n_states + 1))
        onward, first = self.onward[taken].tolist(), first.tolist()
        pending, met = np.flatnonzero(self.start).tolist(), [*(self.start > 0).tolist(), True]
        for state in pending:
            for following in onward[first[state] : first[state + 1]]:
                if not met[following]:
                    met[following] = True
                    pending.append(following)
        edges = np.sort(policy[pending])
        return tuple(edges[edges >= 0].tolist())

    def _path(self, policy: Ints) -> Route:
        following, states, state = self.onward[policy].tolist(), [], 0
        while state < len(following):
            states.append(state)
            state = following[state]
        edges = policy[states]
        return tuple(edges[np.logical_and.accumulate(edges >= 0)].tolist())

    def with_route(self, policy: Ints, route: Route) -> Ints:
        """A copy of `policy` that takes the edges of `route`."""
        edges = np.array(route, dtype=np.int64)
        policy = policy.copy()
        policy[self.source[edges]] = edges
        return policy

    def transitions(self) -> Iterator[Transition]:
        """Every outcome, in order."""
        for outcome, edge in enumerate(self.outcome_edge.tolist()):
            yield Transition(
                self.states[self.source[edge]],
                self.actions[edge],
                self.states[self.target[outcome]],
                float(self.outcome_reward[outcome]),
                float(self.probability[outcome]),
                bool(self.terminated[outcome]),
            )

    def start_distribution(self) -> dict[str, float]:
        return {self.states[s]: float(self.start[s]) for s in np.flatnonzero(self.start)}
