"""Run numbered jobs in forks of this process, each with an interpreter of its own.

A fork starts in milliseconds, with every library and kernel that is loaded here, and it knows the
jobs already. Only their results are pickled.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

from ..models.clock import TIMER, Clock
from ..simulator.batches import BUSY, POLL_SECONDS, THREAD_NAME


@contextmanager
def forks_of(run: Callable[[int], Any], count: int, clock: Clock) -> Iterator[list["_Fork"]]:
    """Up to `count` stand-ins for `run`: none where forking is unsafe, and fewer where the system
    refuses more processes."""
    with ExitStack() as stack:
        forks: list[_Fork] = []
        with suppress(OSError):
            while len(forks) < count and _can_fork():
                forks.append(stack.enter_context(closing(_Fork(run, clock.whole))))
        yield forks


def _can_fork() -> bool:
    """Only Linux forks safely, and only while no other thread could hold a lock that a search
    needs. Our own are idle by now. Daemons, such as a spinner or a notebook's messengers, are taken
    to hold none."""
    main = threading.main_thread()
    others = set(threading.enumerate()) - {main}
    return (
        sys.platform == "linux"
        and threading.current_thread() is main
        and all(thread.daemon or thread.name.startswith(THREAD_NAME) for thread in others)
        and not multiprocessing.current_process().daemon  # These may have no children.
    )


class _Fork:
    """Calling it is like calling `run`: progress, Ctrl-C and the time limit go by the `clock`."""

    def __init__(self, run: Callable[[int], Any], clock: Clock) -> None:
        context: Any = multiprocessing.get_context("fork")
        self._run, self._clock = run, clock
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=self._serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()

    def __call__(self, job: int) -> Any:
        with ExitStack() as compiling:
            for kind, news in self._news(job):
                if kind == "progress":
                    self._clock.say(news)
                elif kind == "compiling" and news:
                    compiling.enter_context(TIMER.stopped())
                elif kind == "compiling":
                    compiling.close()
                elif kind == "error":
                    raise news
                else:
                    result, ran_out = news
                    if ran_out:
                        self._clock.cut_short()
                    return result
        return self._run(job)  # The fork is gone, as when the system runs short of memory.

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _news(self, job: int) -> Iterator[tuple[str, Any]]:
        """What the fork says, until it is gone. Meanwhile it is told what it cannot see."""

        def tell(job: int | None) -> None:
            self._pipe.send((job, self._clock.interrupted, BUSY.copy()))

        with suppress(EOFError, OSError):
            tell(job)
            while True:
                while not self._pipe.poll(POLL_SECONDS):
                    tell(None)
                yield self._pipe.recv()

    def _serve(self, pipe: Any) -> NoReturn:
        """The fork's whole life. It only listens, so that it ends as soon as its parent does."""
        lock, clock = threading.Lock(), self._clock

        def tell(kind: str, news: object) -> None:
            with lock:
                pipe.send((kind, news))

        def work(job: int) -> None:
            try:
                result = self._run(job)
            except Exception as error:
                error.add_note(traceback.format_exc())
                tell("error", error)
            else:
                tell("result", (result, clock.ran_out))

        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()  # A sweep would write to, and so copy, all of the parent's objects.
        threading.excepthook = lambda _: os._exit(1)  # What cannot be sent is left to the parent.
        self._pipe.close()
        clock.progress, clock.headline = partial(tell, "progress"), ""
        TIMER.watcher = partial(tell, "compiling")
        with suppress(EOFError, OSError):
            while True:
                job, interrupted, busy = pipe.recv()
                BUSY.update(busy)
                BUSY.intersection_update(busy)
                if interrupted:
                    clock.interrupt()
                if job is not None:
                    threading.Thread(target=work, args=(job,)).start()
        os._exit(1)
