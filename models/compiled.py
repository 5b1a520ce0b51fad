"""How kernels are compiled and cached, and the environment as they see it."""

import hashlib
import math
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

from .environment import Environment
from .jit.classes import jit_methods
from .jit.pipeline import UNCOUNTED, KernelCompiler, PartCompiler, cached, without_literals
from .jit.shared import shared
from .types import Floats, Indices

_FLAGS: dict[str, Any] = {**UNCOUNTED, "nogil": True}
_LEARNERS = Path(__file__).parent / "learners"
_JIT_FILES = sorted(Path(__file__).parent.glob("jit/*.py"))
_CACHE_LINE = 128
"""In bytes. Where it is half of that, lines are fetched in pairs."""
_FIXED_POINT_WORK = 30_000_000
"""Sweeps × outcomes: a few tenths of a second, in which nothing looks at the clock."""
_INNER_FLAGS: dict[str, Any] = {
    **_FLAGS,
    "no_cpython_wrapper": True,
    "pipeline_class": PartCompiler,
}
_KERNEL_FLAGS: dict[str, Any] = {**_FLAGS, "pipeline_class": KernelCompiler}


def kernel[Function: Callable[..., Any]](function: Function, nogil: bool = True) -> Function:
    """Compile, on first use, a function that Python calls."""
    _stamp(function)
    flags: dict[str, Any] = {**_KERNEL_FLAGS, "nogil": nogil}
    return cast(Function, cached(numba.njit(**flags)(function)))


def brief_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that takes less time than handing the interpreter to another thread would."""
    return kernel(function, nogil=False)


def on_disk(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Compile by a decorator of numba's own, for code that allocates, and cache it if possible."""
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # No folder can hold the cache, as in a read-only install.
        return compiler()(function)


def is_ours(cls: Any) -> bool:
    """Whether a jitclass is one of the built-in victims."""
    return Path(jit_methods(cls)["__init__"].py_func.__code__.co_filename).parent == _LEARNERS


def for_class(template: Callable[..., Any], cls: Any, **names: Any) -> Any:
    """A copy of `template` whose globals hold a jitclass, as `SERVED`, and further `names`."""
    copy = FunctionType(template.__code__, template.__globals__ | names | {"SERVED": cls})
    copy.__qualname__ += cls.__name__
    _stamp(copy, *sorted(_LEARNERS.glob("*.py")))
    return copy


def awaits_cache(function: Any) -> bool:
    """Whether a kernel has a cache, and is not in it yet."""
    folder, name = function.stats.cache_path, function.py_func.__qualname__
    return folder is not None and not any(Path(folder).glob(f"*{name}*"))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small or hot function that only kernels call."""
    return _inner(function, forceinline=True)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, and that is better kept out of their loops."""
    return _inner(function, forceinline=False)  # Left out, it would follow its first caller.


def _inner[Function: Callable[..., Any]](function: Function, forceinline: bool) -> Function:
    _stamp(function)
    compiler = numba.njit(**_INNER_FLAGS, forceinline=forceinline)
    return cast(Function, without_literals(compiler(function)))


def _stamp(function: Callable[..., Any], *others: Path) -> None:
    """Add to the function's name a digest of its file, its constants and its callees' files.

    numba's cache does not notice a change in another file. Its files are named after the
    function, so a name that covers those files can never meet stale code.
    """
    callees = {
        value.py_func.__qualname__[-8:]
        for value in function.__globals__.values()
        if is_jitted(value) and value.py_func.__module__ != function.__module__
    }
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    constants = [value for value in named if isinstance(value, int | float)]
    files = function.__code__.co_filename, *_JIT_FILES, *others
    text = "".join([*map(_digest, files), *sorted(callees), repr(constants)])
    function.__qualname__ += "_" + hashlib.sha256(text.encode()).hexdigest()[:8]


@cache
def _digest(filename: str | Path) -> str:
    return hashlib.sha256(Path(filename).read_bytes()).hexdigest()


@shared
class Graph(NamedTuple):
    """An `Environment`'s arrays. State S stands for the end, so value arrays hold S + 1 entries.

    Indices are unsigned, which spares numba its check for negative ones. A fixed point of the
    values gets up to `sweeps` passes.
    """

    first_edge: Indices
    source: Indices
    first_outcome: Indices
    onward: Indices
    target: Indices
    probability: Floats
    outcome_reward: Floats
    reward: Floats
    discount: float
    deterministic: bool
    acyclic: bool
    depth: int
    sweeps: int


def unshared(shape: int | tuple[int, ...], dtype: Any = float, filling: Any = 0) -> NDArray[Any]:
    """An array for one thread to keep writing to. It shares no cache line with another array, which
    two cores would have to hand back and forth."""
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    margin = _CACHE_LINE // np.dtype(dtype).itemsize
    array = np.empty(size + 2 * margin, dtype)[margin:-margin].reshape(shape)
    array[...] = filling
    return array


def indices(array: Any) -> Indices:
    return np.ascontiguousarray(array, dtype=np.uint32)


@lru_cache(maxsize=8)
def graph_of(environment: Environment) -> Graph:
    return Graph(
        indices(environment.first_edge),
        indices(environment.source),
        indices(environment.first_outcome),
        indices(environment.onward),
        indices(environment.target),
        environment.probability,
        environment.outcome_reward,
        environment.reward,
        float(environment.discount),
        environment.deterministic,
        environment.acyclic,
        environment.depth,
        1 if environment.acyclic else max(_FIXED_POINT_WORK // len(environment.target), 30),
    )


@inline
def plain(index: Any) -> int:
    """An index as a 64-bit integer. numba compiles a callee anew for each other kind, and turns
    a mix of signed and unsigned integers into floats."""
    return np.int64(index)  # pyright: ignore[reportReturnType]


@inline
def span(graph: Graph, state: int) -> tuple[int, int]:
    """A state's first edge, and the one after its last."""
    return plain(graph.first_edge[state]), plain(graph.first_edge[state + 1])


@inline
def highest(graph: Graph, row: Floats, state: int) -> float:
    """The most that the (E,) `row` gives a state's edges, and 0 if it has none or is the end."""
    if state == len(graph.first_edge) - 1:
        return 0.0
    first, last = span(graph, state)
    top = -math.inf if first < last else 0.0
    for edge in range(first, last):
        top = max(top, row[edge])
    return top


@inline
def ahead(graph: Graph, edge: int, values: Floats) -> float:
    """The discounted mean of (S + 1,) `values` over the states that follow `edge`."""
    if graph.deterministic:
        return graph.discount * float(values[graph.onward[edge]])
    total = 0.0
    for outcome in range(graph.first_outcome[edge], graph.first_outcome[edge + 1]):
        total += graph.probability[outcome] * values[graph.onward[outcome]]
    return graph.discount * float(total)


@inline
def send(graph: Graph, edge: int, amount: float, totals: Floats) -> None:
    """Share `amount` among the (S + 1,) `totals` of the states that follow `edge`."""
    if graph.deterministic:
        totals[graph.onward[edge]] += amount
    else:
        for outcome in range(graph.first_outcome[edge], graph.first_outcome[edge + 1]):
            totals[graph.onward[outcome]] += amount * graph.probability[outcome]
