"""Run searches that need nothing of each other side by side.

The first lane is a thread. The others are forks where that is safe, and else threads too, which
often wait for the interpreter. Searches stop by counting their work, so the results are those of
one after another.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue
from typing import Any

from ..simulator.batches import BUSY, THREAD_NAME, cores
from ..solvers.backend import HIGHS
from ..solvers.libraries import cp
from .forks import forks_of
from .request import Request

_MOST_LANES = 3
"""Each holds a search's programs in memory, and further threads would only wait."""

Job = Callable[[Request], Any]


def _lanes(request: Request) -> int:
    """How many jobs run at once. Other solvers than HiGHS may bear neither threads nor forks."""
    return min(cores(), _MOST_LANES) if request.backend.name == HIGHS else 1


def in_lanes(request: Request, jobs: Sequence[Job], head_start: float = 1.5) -> list[Any]:
    """The results of the jobs, which begin in this order. Only the first is sure to run in this
    process: the others must change nothing that outlasts them, and return what can be pickled.

    Each may take `head_start` times its even share of the time, since most need less.
    """
    lanes, idle = _lanes(request), SimpleQueue[Callable[[int], Any]]()

    def run(place: int) -> Any:
        return jobs[place](request.part(min(1.0, head_start * lanes / (len(jobs) - place))))

    def in_idle_lane(place: int) -> Any:
        lane = idle.get() if place else run
        BUSY.add(threading.get_ident())
        try:
            return lane(place)
        finally:
            BUSY.discard(threading.get_ident())
            idle.put(lane)

    others = min(lanes, len(jobs)) - 1
    with forks_of(run, others, request.clock) as forks:
        if len(forks) < others:
            _ = cp.Problem  # Two threads must not both be the first to import scipy's parts.
        for lane in [*forks, *[run] * (others - len(forks))]:
            idle.put(lane)
        pool = ThreadPoolExecutor(lanes, THREAD_NAME)
        try:
            futures = [pool.submit(in_idle_lane, place) for place in range(len(jobs))]
            for future in as_completed(futures):
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            request.clock.interrupt()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
