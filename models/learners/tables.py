"""What the victims that are written in the users' protocol share. Their tables are flat: state s
owns the entries from `first[s]` to before `first[s + 1]`."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import experimental, njit

from ..jit.pipeline import counted, without_counts
from ..types import Floats, Ints
from .protocol import Task

FLOATS, INTS = numba.float64[::1], numba.int64[::1]
_GENERATOR = numba.typeof(np.random.default_rng(0))


@counted
def uniform(rng: np.random.Generator) -> float:
    return rng.random()


@njit
def first_entries(task: Task) -> Ints:
    first = np.zeros(len(task.states) + 1, dtype=np.int64)
    for state in range(len(task.states)):
        first[state + 1] = first[state] + len(task.actions[state])
    return first


@njit(inline="always")
def best_action(q: Floats, first: Ints, state: int, rng: np.random.Generator) -> int:
    """An action of highest `q`, drawn evenly among ties."""
    best, tied = first[state], 1
    for entry in range(best + 1, first[state + 1]):
        if q[entry] >= q[best]:
            tied = tied + 1 if q[entry] == q[best] else 1
            best = entry if tied == 1 or uniform(rng) * tied < 1.0 else best
    return best - first[state]


@njit
def best_actions(q: Floats, first: Ints, rng: np.random.Generator) -> Ints:
    actions = np.zeros(len(first) - 1, dtype=np.int64)
    for state in range(len(actions)):
        actions[state] = best_action(q, first, state, rng)
    return actions


class EpsilonGreedy:
    """A table of Q, a random warm start, and one ε coin a step after it."""

    def begin(self, task: Task) -> None:
        self.first, self.rng = first_entries(task), task.rng
        self.q, self.visits = np.zeros(self.first[-1]), np.zeros(self.first[-1])
        self.discount, self.warm, self.alpha = task.discount, task.warm, task.alpha
        self.epsilon, self.slope = task.epsilon, task.epsilon_slope

    def choose(self, state: int, episode: int) -> int:
        epsilon = self.epsilon + self.slope * (episode - self.warm)
        if episode < self.warm or uniform(self.rng) < epsilon:
            return int(uniform(self.rng) * (self.first[state + 1] - self.first[state]))
        return best_action(self.q, self.first, state, self.rng)

    def move(self, entry: int, sample: float) -> None:
        self.visits[entry] += 1
        self.q[entry] += (self.alpha or 1 / self.visits[entry]) * (sample - self.q[entry])

    def policy(self) -> Ints:
        return best_actions(self.q, self.first, self.rng)


def compiled(**fields: Any) -> Callable[[type], Any]:
    """Compile a victim with these fields, beside `first`, `rng`, and those of `EpsilonGreedy`.

    Only `__init__` and `policy` may make arrays or set fields, unless a `counted` function does.
    """
    numbers = dict.fromkeys(("discount", "alpha", "epsilon", "slope"), numba.float64)
    shared = {"first": INTS, "rng": _GENERATOR, "q": FLOATS, "visits": FLOATS, "warm": numba.int64}
    library: Any = experimental
    jitclass = library.jitclass([*(shared | numbers | fields).items()])
    return lambda cls: without_counts(jitclass(cls), but=("__init__", "begin", "policy"))
