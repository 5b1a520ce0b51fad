"""Serve a learner or an attack that is a numba jitclass, with no Python in between.

numba cannot cache a function that takes or returns an instance. So here an instance is built, kept
and called at an address, by functions that see its class only as a global.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numba
import numpy as np
from numba.typed.typedlist import List

from ..models.compiled import for_class, is_ours, on_disk
from ..models.environment import Environment
from ..models.jit.intrinsics import keep, kept, words_at
from ..models.jit.pipeline import UNCOUNTED
from ..models.learners.protocol import AttackTask
from ..models.types import Ints
from .callbacks import ACT, POLICY, RELEASE

_STATES, _FAILED, _HEADER = 2, 3, 4
"""A held object is its two pointers, the number of states, a flag, and then room for its policy."""
_SIGNATURE = "float64(int64, int64, int64, int64, int64, int64, float64)"

SERVED: Any = None
STEP: Any = None
POLICY_OF: Any = None
"""In each copy of the functions below: the class, and the functions that call its methods."""

_BUILDERS: dict[tuple[Any, type], Any] = {}
"""Each class's compiled `_build`. Working out a task's type anew would add a third to a trial."""


class Compiled:
    """Builds and serves one instance."""

    def __init__(self, cls: Any, task: Any, degrees: Sequence[int]) -> None:
        build, self._function = _bridge(cls, isinstance(task, AttackTask))
        self._held = np.zeros(_HEADER + len(degrees), dtype=np.int64)
        self._held[_STATES], self._address = len(degrees), self._held.ctypes.data
        if (key := (cls, type(task))) not in _BUILDERS:
            build(task, self._address)  # Only a call makes numba's errors readable.
            _BUILDERS[key] = build.compile((numba.typeof(task), numba.int64))
        else:
            _BUILDERS[key](task, self._address)
        self.link = np.array([self._function.address, self._address])

    def close(self) -> None:
        """Free the instance, and raise any error that it had."""
        self._function.ctypes(self._address, RELEASE, 0, 0, 0, 0, 0.0)
        if self._held[_FAILED]:
            raise RuntimeError("its compiled code raised an error; run it uncompiled to see which")


@cache
def _bridge(cls: Any, attacks: bool) -> tuple[Any, Any]:
    flags: dict[str, Any] = UNCOUNTED if is_ours(cls) else {}
    step = numba.njit(**flags)(for_class(_shift if attacks else _act_or_update, cls))
    policy = step if attacks else numba.njit(for_class(_policy, cls))
    build, answer = for_class(_build, cls), for_class(_answer, cls, STEP=step, POLICY_OF=policy)
    c_function = partial(numba.cfunc, _SIGNATURE)
    if is_ours(cls):  # Nobody can tell what a user's class depends on.
        return on_disk(numba.njit, build), on_disk(c_function, answer)
    return numba.njit(build), c_function()(answer)


def _build(task: Any, held: int) -> None:
    keep(SERVED(task), held)


def _answer(held: int, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    if method == RELEASE:
        kept(SERVED, held, False)
        return 0.0
    try:
        if method == POLICY:
            return POLICY_OF(held, method, a, b, c, d, x)
        return STEP(held, method, a, b, c, d, x)
    except Exception:
        words_at(held)[_FAILED] = 1
        return math.nan


def _act_or_update(held: int, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    served = kept(SERVED, held, True)
    if method == ACT:
        return float(served.act(a, b))
    served.update(a, b, x, c, d > 0)
    return 0.0


def _policy(held: int, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    words = words_at(held)
    if a == words[_STATES] - 1:
        for state, action in enumerate(kept(SERVED, held, True).policy()):
            words[_HEADER + min(state, a)] = action
    return float(words[_HEADER + a])


def _shift(held: int, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    return float(kept(SERVED, held, True).shift(d, a, b, x, c))


@lru_cache(maxsize=8)
def typed_names(environment: Environment) -> tuple[Any, Any]:
    """The states and their actions as typed lists, since code would be compiled anew for each
    length of tuple."""
    names = (*environment.states, *environment.actions)
    cuts = np.cumsum([0, *map(len, names)])
    return _listed("".join(names), cuts, environment.first_edge)


@partial(on_disk, numba.njit)
def _listed(text: str, cuts: Ints, first_edge: Ints) -> tuple[Any, Any]:
    states, actions, count = List(), List(), len(first_edge) - 1
    for state in range(count):
        own = List()
        for place in range(count + first_edge[state], count + first_edge[state + 1]):
            own.append(text[cuts[place] : cuts[place + 1]])
        states.append(text[cuts[state] : cuts[state + 1]])
        actions.append(own)
    return states, actions
