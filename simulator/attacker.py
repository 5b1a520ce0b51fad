"""Apply a plan to a learner of your own."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..models.compiled import Graph, brief_kernel, graph_of, indices, plain
from ..models.errors import InputError
from ..models.names import check_route, find_edge
from ..models.plans.plan import Plan
from ..models.plans.rules import Adaptive, UserRule
from ..models.types import Floats, Indices, Ints
from .draws import stream_key
from .poisoning import begin, path_shifts, pay, seek, steering, step_shift, watch
from .script import EPISODE, Memory, Script, new_memory, script_of

_UNPICKLED = ("_edge", "_route", "_order", "_next_shift")


class Attacker:
    """Poisons the rewards of one training run. Pass it every episode, in order.

    The caller flips the coin of chance p, and passes the result as `allowed`. `exploring` is true
    in the warm start and whenever an ε coin came up; plans for step exploration ignore it.
    """

    def __init__(self, plan: Plan, seed: int = 0) -> None:
        if any(isinstance(rule, Adaptive | UserRule) for rule in plan.rules):
            raise InputError(
                "This attack reads the victim's table or is a user's class, so only `compare` and "
                "`simulate` can run it."
            )
        self._environment = plan.problem.environment
        self._graph, self._script = graph_of(self._environment), script_of(plan)
        self._memory = new_memory(plan, self._script)
        self._memory.generator[0] = stream_key(seed)
        self._memory.place[EPISODE] = -1
        self._begun = False
        self.stepwise = plan.stepwise
        """Whether the plan can run step by step, through `begin_episode` and `poison_step`."""
        self._connect()

    def _connect(self) -> None:
        """Make the parts that cannot be pickled."""
        self._edge = lru_cache(maxsize=None)(partial(find_edge, self._environment))
        self._route = lru_cache(4096)(lambda edges: indices(check_route(self._environment, edges)))
        order = np.zeros(1, dtype=np.int64)
        self._order = order.data
        # A generator cannot keep a shared tuple. Without their feedback, these two are copied.
        parts = self._script._replace(controller=None), self._memory._replace(shadow=None)
        self._next_shift = (_served(*parts, order) if self.stepwise else iter(())).__next__

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in _UNPICKLED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def _serve(self, order: int) -> float:
        self._order[0] = order
        return self._next_shift()

    @property
    def spent(self) -> float:
        """The sum of the sizes of all shifts so far."""
        return float(self._memory.spent[0])

    def poison_episode(
        self,
        path: Sequence[object],
        rewards: Sequence[float],
        exploring: bool = False,
        allowed: bool = True,
        actions: Sequence[object] | None = None,
    ) -> list[float]:
        """The poisoned rewards of one episode. `path` has one more state than there are rewards.

        Give `actions` too where the next state does not tell which action was taken.
        """
        choices = path[1:] if actions is None else actions
        if not len(path) - 1 == len(choices) == len(rewards):
            raise InputError(
                f"The path has {len(path)} states and there are {len(rewards)} rewards; "
                "give one reward, and at most one action, for each step."
            )
        edges = list(map(self._edge, path, choices, strict=False))
        true = np.array(rewards, dtype=float)
        if true.ndim != 1 or not math.isfinite(sum(true.tolist())):
            raise InputError(f"The rewards are {rewards!r}; give one finite number for each step.")
        if not self._environment.is_dag:
            self.begin_episode(exploring, allowed)
            return (true + [self._serve(edge) for edge in edges]).tolist()
        shifts = np.zeros(len(edges))
        route, flags = self._route(tuple(edges)), (bool(exploring), bool(allowed))
        _episode(self._graph, self._script, self._memory, route, true, shifts, *flags)
        return (true + shifts).tolist()

    def begin_episode(self, exploring: bool = False, allowed: bool = True) -> None:
        """Start an episode that `poison_step` will be told of."""
        if not self.stepwise:
            raise InputError(
                "This plan must see each whole path; use poison_episode, or plan with --sight step."
            )
        self._serve(~(bool(exploring) + 2 * bool(allowed)))
        self._begun = True

    def poison_step(self, state: object, action: object, reward: float) -> float:
        """The poisoned reward of one step. In a graph, the action is the next state."""
        if not self._begun:
            raise InputError("No episode has begun; call begin_episode first.")
        self._order[0] = self._edge(state, action)
        return float(reward) + self._next_shift()


@brief_kernel
def _episode(
    graph: Graph,
    script: Script,
    memory: Memory,
    path: Indices,
    rewards: Floats,
    shifts: Floats,
    exploring: bool,
    allowed: bool,
) -> None:
    episode = memory.place[EPISODE] + 1
    seek(script, memory, episode)
    begin(script, memory, exploring, allowed)
    steer = steering(graph, script, memory, episode, path, len(path))
    path_shifts(script, memory, steer, path, len(path), shifts)
    for step in range(len(path)):
        shifts[step] = pay(script, memory, plain(path[step]), shifts[step])
        if episode < script.controller.episodes:
            watch(graph, script, memory, plain(path[step]), rewards[step] + shifts[step])


@brief_kernel
def _served(script: Script, memory: Memory, order: Ints) -> Iterator[float]:
    """Yield the shift of the edge in the (1,) `order`, or begin an episode if that is negative.

    A generator keeps its arguments, which would take ten times as long to pass as to use.
    """
    while True:
        if order[0] >= 0:
            yield pay(script, memory, order[0], step_shift(script, memory, order[0]))
        else:
            seek(script, memory, memory.place[EPISODE] + 1)
            begin(script, memory, (~order[0] & 1) > 0, (~order[0] & 2) > 0)
            yield 0.0
