"""Run batches of compiled work on all cores, until the time ends."""

import math
import signal
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor, wait
from contextlib import closing
from functools import cache
from typing import Any

import cloudpickle
from numba import config

from ..models.clock import Clock
from ..models.errors import OutOfTime
from ..models.types import Flags

_QUEUED = 256
"""Batches that wait at one time: enough for any machine's cores."""
_START_SECONDS, _IDLE_SECONDS = 2.0, 60.0
_SECONDS_HERE: dict[Hashable, float] = defaultdict(float)
"""For each user's code, the time that it has run in this process."""
POLL_SECONDS = 0.02
_BATCH_STEPS = 6_000_000
"""A batch is a few hundredths of a second, which keeps Ctrl-C prompt."""
_THREAD_STEPS = 200_000
"""About what it costs to hand a batch to a new thread."""
_UNWATCHED_STEPS = 3 * _BATCH_STEPS
BUSY: set[int] = set()
"""The threads that each keep a core busy with a search of their own."""
THREAD_NAME = "poisonplan"


def cores() -> int:
    return getattr(config, "NUMBA_NUM_THREADS", 1)


def batch_size(steps: float, count: int) -> int:
    """How many of `count` trials, of so many `steps` each, make a batch. Their number is even, so
    that two cores end together, unless all take less time than starting a thread."""
    if count * steps <= _THREAD_STEPS:
        return max(count, 1)
    most = max(1, min(int(_BATCH_STEPS / steps), 4096))
    return math.ceil(count / (2 * math.ceil(count / (2 * most))))


def in_batches[T](
    work: Callable[[int], T],
    items: range,
    steps: float,
    halt: Flags,
    clock: Clock,
    threads: int | None = None,
    optional: bool = False,
) -> Generator[T]:
    """Map `work` over `items`, in order, until the clock ends. Unless the work is `optional`, the
    first item may go on until the whole time limit is overdue.

    The (1,) flag `halt` is set at the end, and tells the work still under way to give up. Where
    there is one batch or no idle core, batches of at most a few `steps` need no thread to watch
    them.
    """
    if steps <= _UNWATCHED_STEPS and min(len(items), threads or cores() - len(BUSY) + 1) <= 1:
        for done, item in enumerate(items):
            if (done or optional) and clock.expired():
                return
            yield work(item)
        return
    pool = ThreadPoolExecutor(threads or cores(), THREAD_NAME)
    try:
        yield from _in_order(pool, work, items, clock, _QUEUED, optional)
    finally:
        halt[0] = True
        pool.shutdown(wait=False, cancel_futures=True)


def _in_order[T](
    pool: Executor,
    work: Callable[[int], T],
    items: range,
    clock: Clock,
    queued: int,
    begun: bool = False,
) -> Generator[T]:
    waiting = deque(pool.submit(work, item) for item in items[:queued])
    try:
        for done in range(len(items)):
            while not wait([waiting[0]], POLL_SECONDS).done:
                if clock.expired() and (done or begun):
                    return
                if clock.overdue:
                    raise OutOfTime
            yield waiting.popleft().result()
            if done + 1 < len(items) and clock.expired():
                return
            waiting.extend(pool.submit(work, item) for item in items[done + queued :][:1])
    finally:
        for future in waiting:
            future.cancel()


def in_processes[T](
    here: Callable[[int], T],
    apart: Callable[[int], T],
    items: range,
    halt: Flags,
    clock: Clock,
    code: Hashable,
    threads: int | None = None,
) -> Generator[T]:
    """`in_batches` for plain Python `code`, which can use several cores only in other processes.

    Those take a moment to start, so the work stays `here` until the code has had that long.
    """
    count, done = threads or cores(), 0
    began = clock.elapsed - _SECONDS_HERE[code]

    def stays() -> bool:
        return _SECONDS_HERE[code] < _START_SECONDS or count == 1 or not _travels(apart)

    with closing(
        in_batches(here, items if stays() else items[:0], math.inf, halt, clock, 1)
    ) as batches:
        for batch in batches:
            yield batch
            done, _SECONDS_HERE[code] = done + 1, clock.elapsed - began
            if not stays():
                break
    if done < len(items) and not (done and clock.expired()):
        pool = _processes(count)
        try:
            yield from _in_order(pool, apart, items[done:], clock, 2 * count, bool(done))
        except OutOfTime, KeyboardInterrupt, BrokenExecutor:
            _processes.cache_clear()
            pool.shutdown(wait=False, kill_workers=True)
            raise


@cache
def _processes(count: int) -> Any:
    """A pool of our own, since joblib cannot share its reusable one."""
    from joblib.externals.loky import ProcessPoolExecutor

    quiet = signal.SIGINT, signal.SIG_IGN
    return ProcessPoolExecutor(
        count, timeout=_IDLE_SECONDS, initializer=signal.signal, initargs=quiet
    )


def _travels(work: object) -> bool:
    try:
        cloudpickle.dumps(work)
    except Exception:  # It holds a lock, a file or the like, and so must stay in this process.
        return False
    return True
