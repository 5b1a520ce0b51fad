"""Let the compiled simulator call a user's learner or attack, plain or compiled.

Every call goes through one C signature, whose address the kernel is given as an integer. So there
is one training loop for all victims and attacks.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.compiled import inline
from ..models.jit.intrinsics import call_address
from ..models.types import Flags, Ints

ACT, UPDATE, POLICY, SHIFT, RELEASE = range(5)
"""The methods. `POLICY` is asked for each state in turn, from the last down to 0."""

_C_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 6, ctypes.c_double)


@inline
def call(link: Ints, method: int, a: int, b: int, c: int, d: int, x: float) -> float:
    """`link` holds a function's address, and that of the object that it is for."""
    return call_address(link[0], (link[1], method, a, b, c, d, x))


class Plain:
    """Serves one Python object. An exception in it sets `halt`, and is raised by `close`."""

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

    def close(self) -> None:
        if self._error:
            raise self._error
