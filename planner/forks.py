"""Run numbered jobs in forks of this process, each with an interpreter of its own.

A fork starts in milliseconds, with every library and kernel that is loaded here, and it knows the
jobs already. Only their results are pickled.
"""

import gc
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from typing import Any

from ..models.clock import TIMER, Clock
from ..simulator.batches import BUSY, POLL_SECONDS, THREAD_NAME

_ENDING_SECONDS = 0.1
"""Our own threads have been told to end, which takes at most a batch unless they are compiling."""
_STUCK_SECONDS = 5.0
"""So long after the time limit's grace, a fork is taken to wait for a lock that it inherited."""


@contextmanager
def forks_of(run: Callable[[int], Any], count: int, clock: Clock) -> Iterator[list[_Fork]]:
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
    needs. Daemons, such as a spinner or a notebook's messengers, are taken to hold none."""
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return False
    others = [t for t in threading.enumerate() if not (t.daemon or t is threading.main_thread())]
    for thread in others:
        if thread.name.startswith(THREAD_NAME):
            thread.join(_ENDING_SECONDS)
    return not (TIMER.stands_still or any(thread.is_alive() for thread in others))


class _Fork:
    """Calling it is like calling `run`: progress, Ctrl-C and the time limit go by the `clock`."""

    def __init__(self, run: Callable[[int], Any], clock: Clock) -> None:
        self._run, self._clock, self._closed = run, clock, False
        self._pipe, theirs = Pipe()
        with theirs:
            # Python warns of any other thread, and `_can_fork` has looked at which they are.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                # multiprocessing's own start would wait for a thread that reads the standard input.
                pid = os.fork()
            if not pid:
                try:
                    self._serve(theirs)
                finally:
                    os._exit(1)
        self._pid = pid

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
        if self._closed:
            return None
        self._kill()  # It is stuck, or gone as when the system runs short of memory.
        return self._run(job)

    def close(self) -> None:
        self._closed = True
        self._kill()
        with suppress(ChildProcessError):  # The program has told the system to do the waiting.
            os.waitpid(self._pid, 0)

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def _news(self, job: int) -> Iterator[tuple[str, Any]]:
        """What the fork says, until it is gone or long overdue. Meanwhile it is told what it
        cannot see."""

        def tell(job: int | None) -> None:
            self._pipe.send((job, self._clock.interrupted, BUSY.copy()))

        late = 0.0
        with suppress(EOFError, OSError):
            tell(job)
            while late < _STUCK_SECONDS:
                if self._pipe.poll(POLL_SECONDS):
                    yield self._pipe.recv()
                else:
                    tell(None)
                    late += POLL_SECONDS * (self._clock.overdue and not TIMER.stands_still)

    def _serve(self, pipe: Any) -> None:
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
        while True:
            job, interrupted, busy = pipe.recv()
            BUSY.update(busy)
            BUSY.intersection_update(busy)
            if interrupted:
                clock.interrupt()
            if job is not None:
                threading.Thread(target=work, args=(job,)).start()
