"""Run cells on local processes or on a Dask cluster, and hand back each as it ends."""

import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import joblib

from ....models.errors import InputError
from ...commands.options import WorkerOptions

Ended = Generator[tuple[int, Any]]
"""The index of each task, with its result or with the exception for its worker's death."""


def run_tasks[Task](
    work: Callable[[Task], Any],
    tasks: Sequence[Task],
    workers: WorkerOptions,
    say: Callable[[str], None],
) -> Ended:
    """Call `work`, which must not raise, on every task."""
    if workers.scheduler is None:
        return _locally(work, tasks, workers.jobs or joblib.cpu_count())
    if workers.jobs is not None:
        raise InputError("--jobs counts local processes, so it cannot go with --scheduler.")
    return _on_cluster(work, tasks, workers.scheduler, say)


def _locally[Task](work: Callable[[Task], Any], tasks: Sequence[Task], jobs: int) -> Ended:
    """A worker that dies takes the pool with it, so the tasks then under way are rerun one by one
    to find the one at fault."""
    jobs = min(jobs, max(2, len(tasks)))
    waiting = iter(range(len(tasks)))
    while True:
        begun: set[int] = set()
        try:
            yield from _in_pool(work, tasks, waiting, begun, jobs)
            return
        except BrokenExecutor:
            for index in sorted(begun):
                try:
                    yield from _in_pool(work, tasks, iter([index]), set(), jobs)
                except BrokenExecutor:
                    yield index, RuntimeError("its process died, perhaps for lack of memory")


def _in_pool[Task](
    work: Callable[[Task], Any],
    tasks: Sequence[Task],
    indices: Iterator[int],
    begun: set[int],
    jobs: int,
) -> Ended:
    def calls() -> Iterator[Any]:
        for index in indices:
            begun.add(index)
            yield joblib.delayed(_numbered)(work, index, tasks[index])

    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool: Any = joblib.Parallel(
            jobs,
            return_as="generator_unordered",
            batch_size=1,  # pyright: ignore[reportArgumentType]
            max_nbytes=None,
            initializer=_follow,
            initargs=(os.getpid(),),
        )
    for index, result in pool(calls()):
        begun.remove(index)
        yield index, result


def _numbered[Task](work: Callable[[Task], Any], index: int, task: Task) -> tuple[int, Any]:
    return index, work(task)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end as soon as it is gone, even if it was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster[Task](
    work: Callable[[Task], Any], tasks: Sequence[Task], address: str, say: Callable[[str], None]
) -> Ended:
    """joblib's Dask backend is not used: it would run a one-core cluster's tasks here."""
    if not tasks:
        return
    try:
        from distributed import Client, as_completed
        from distributed.comm.addressing import resolve_address
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask; install it with `pip install "dask[distributed]"`, or install '
            "poisonplan with its `dask` extra."
        ) from error
    try:
        resolve_address(address)  # A client with a malformed address would hang as it closes.
        with Client(address, timeout=10, set_as_default=False) as client:
            say(f"Waiting for a worker to join {address}")
            client.wait_for_workers(1)
            waiting, running = enumerate(tasks), {}
            ended: Any = as_completed(loop=client.loop)
            while True:
                # Asking each time lets a cluster that grows be kept busy.
                threads: Any = client.nthreads()
                room = max(0, 4 * max(1, sum(threads.values())) - len(running))
                for index, task in itertools.islice(waiting, room):
                    future = client.submit(work, task, pure=False)
                    running[future] = index
                    ended.add(future)
                if not running:
                    return
                for future in ended.next_batch():
                    yield running.pop(future), future.exception() or future.result()
    except (OSError, ValueError, CancelledError) as error:
        raise InputError(
            f"Cannot reach the Dask scheduler at {address} ({error}); give the address that "
            "`dask scheduler` prints. No finished cell is lost."
        ) from error
