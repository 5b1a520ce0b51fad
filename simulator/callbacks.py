"""Let the compiled simulator call a user's learner or attack, plain or compiled.

Every call goes through one C signature, whose address the kernel is given as an integer. So there
is one training loop for all victims and attacks.
"""

import ctypes
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..models.compiled import inline
from ..models.types import Flags, Ints

ACT, UPDATE, POLICY, SHIFT = range(4)
"""The methods. `POLICY` is asked for each state in turn, from the last down to 0."""

_ARGUMENTS = (types.int64,) * 6 + (types.float64,)
_SIGNATURE = types.float64(*_ARGUMENTS)
_C_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 6, ctypes.c_double)


@intrinsic
def _call(
    _: Any, address: Any, held: Any, method: Any, a: Any, b: Any, c: Any, d: Any, x: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values[1:]])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.float64(types.int64, *_ARGUMENTS), generate


@inline
def call(link: Ints, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    """`link` holds a function's address, and that of the object that it is for."""
    return _call(link[0], link[1], method, a, b, c, d, x)  # pyright: ignore


class Plain:
    """Serves one Python object. An exception in it sets `halt`, and is raised by `check`."""

    def __init__(self, served: Any, halt: Flags, degrees: Sequence[int]) -> None:
        self._halt, self._degrees, self._served = halt, degrees, served
        self._policy: Any = ()
        self._error: BaseException | None = None
        self._function = _C_FUNCTION(self._answer)
        self.link = np.array([ctypes.cast(self._function, ctypes.c_void_p).value, 0])

    def _answer(self, _: int, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
        try:
            if method == UPDATE:
                self._served.update(a, b, x, c, d > 0)
                return 0.0
            if method == ACT:
                return float(self._served.act(a, b))
            if method == SHIFT:
                return float(self._served.shift(d, a, b, x, c))
            if a == len(self._degrees) - 1:
                self._policy = self._served.policy()
            return float(self._policy[a]) if self._degrees[a] else 0.0
        except BaseException as error:
            self._error, self._halt[0] = self._error or error, True
            return 0.0

    def check(self) -> None:
        if self._error:
            raise self._error


class Compiled:
    """Serves one instance of a numba jitclass, with no Python in between."""

    def __init__(self, served: Any, degrees: Sequence[int]) -> None:
        hold, function = _bridge(numba.typeof(served), hasattr(served, "shift"))
        self._served, self._held = served, np.zeros(_HEADER + len(degrees), dtype=np.int64)
        self._held[_STATES] = len(degrees)
        hold(served, self._held.ctypes.data)
        self.link = np.array([function.address, self._held.ctypes.data])

    def check(self) -> None:
        if self._held[_FAILED]:
            raise RuntimeError("its compiled code raised an error; run it uncompiled to see which")


_STATES, _FAILED, _HEADER = 2, 3, 4
"""A held object is its two pointers, the number of states, a flag, and then room for its policy."""


@intrinsic
def _store(_: Any, served: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))

    return types.void(served, types.int64), generate


@intrinsic
def _words(_: Any, address: Any) -> Any:
    kind = types.CPointer(types.int64)
    return kind(types.int64), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(kind)
    )


@cache
def _bridge(kind: Any, attacks: bool) -> tuple[Any, Any]:
    """For a jitclass: a function that puts an instance at an address, and the C function."""

    @intrinsic
    def load(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            served = builder.load(
                builder.inttoptr(values[0], context.get_value_type(kind).as_pointer())
            )
            context.nrt.incref(builder, kind, served)
            return served

        return kind(types.int64), generate

    answer: Any = numba.njit(_attack if attacks else _learner)
    loaded: Any = load
    words: Any = _words
    store: Any = _store

    def guarded(held: int, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
        try:
            return answer(loaded(held), words(held), method, a, b, c, d, x)
        except Exception:
            words(held)[_FAILED] = 1
            return math.nan

    return numba.njit(lambda served, held: store(served, held)), numba.cfunc(_SIGNATURE)(guarded)


def _learner(
    served: Any, held: Any, method: int, a: int, b: int, c: int, d: int, x: float
) -> float:
    if method == UPDATE:
        served.update(a, b, x, c, d > 0)
        return 0.0
    if method == ACT:
        return float(served.act(a, b))
    if a == held[_STATES] - 1:
        for state, action in enumerate(served.policy()):
            held[_HEADER + min(state, a)] = action
    return float(held[_HEADER + a])


def _attack(served: Any, held: Any, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    return float(served.shift(d, a, b, x, c))
