"""Run batches of compiled work on all cores, until the time ends."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from numba.core import config

from ..models.clock import Clock, OutOfTime
from ..models.types import Flags

_T = TypeVar("_T")
_QUEUED = 256
"""Batches that wait at one time: enough for any machine's cores."""
_POLL_SECONDS = 0.02
_BATCH_STEPS = 1_000_000
"""A batch is a few hundredths of a second, which keeps Ctrl-C prompt."""


def batch_size(steps: float, count: int) -> int:
    """How many of `count` trials, of so many `steps` each, make a batch. Two cores get one each."""
    return max(1, min(int(_BATCH_STEPS / steps), 4096, -(-count // 2)))


def in_batches(
    work: Callable[[int], _T], items: range, halt: Flags, clock: Clock, threads: int | None = None
) -> Generator[_T, None, None]:
    """Map `work` over `items`, in order, until the clock ends. The first item gets its grace.

    The (1,) flag `halt` is set at the end, and tells the work still under way to give up.
    """
    pool = ThreadPoolExecutor(threads or getattr(config, "NUMBA_NUM_THREADS", 1))
    try:
        waiting = deque(pool.submit(work, item) for item in items[:_QUEUED])
        for done in range(len(items)):
            future = waiting.popleft()
            while not wait([future], _POLL_SECONDS).done:
                if clock.expired() and done:
                    return
                if clock.overdue:
                    raise OutOfTime
            yield future.result()
            if done + 1 < len(items) and clock.expired():
                return
            waiting.extend(pool.submit(work, item) for item in items[done + _QUEUED :][:1])
    finally:
        halt[0] = True
        pool.shutdown(wait=False, cancel_futures=True)
