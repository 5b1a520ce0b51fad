"""Run searches that need nothing of each other in threads.

Kernels and HiGHS leave the interpreter free, which is enough to keep a second core busy. Searches
stop by counting their work, so the results are those of one after another.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from ..simulator.batches import BUSY, cores
from ..solvers.backend import HIGHS
from ..solvers.libraries import cp
from .request import Request

_MOST_LANES = 3
"""More would only wait for the interpreter."""

Job = Callable[[Request], Any]


def _lanes(request: Request) -> int:
    """How many jobs run at once. Other solvers than HiGHS may not bear threads."""
    return min(cores(), _MOST_LANES) if request.backend.name == HIGHS else 1


def in_lanes(request: Request, jobs: Sequence[Job], head_start: float = 1.5) -> list[Any]:
    """The results of the jobs, which begin in this order.

    Each may take `head_start` times its even share of the time, since most need less.
    """
    lanes = _lanes(request)

    def run(place: int) -> Any:
        own = request.part(min(1.0, head_start * lanes / (len(jobs) - place)))
        BUSY.add(threading.get_ident())
        try:
            return jobs[place](own)
        finally:
            BUSY.discard(threading.get_ident())

    _ = cp.Problem  # Two threads must not both be the first to import scipy's parts.
    pool = ThreadPoolExecutor(lanes)
    try:
        futures = [pool.submit(run, place) for place in range(len(jobs))]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    except BaseException:
        request.clock.interrupt()
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
