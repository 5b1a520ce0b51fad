"""The time that a search has, Ctrl-C, and its progress messages."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

Progress = Callable[[str], None]


class _CompileTimer(event.Listener):
    """Adds up the time in which numba compiles, which no time limit counts."""

    def __init__(self) -> None:
        self._done = self._began = 0.0
        self._depth = 0

    def on_start(self, event: event.Event) -> None:
        if not self._depth:
            self._began = time.monotonic()
        self._depth += 1

    def on_end(self, event: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._done += time.monotonic() - self._began

    def now(self) -> float:
        """A time that stands still during compiling."""
        return (self._began if self._depth else time.monotonic()) - self._done


_TIMER = _CompileTimer()
event.register("numba:compile", _TIMER)


class Clock:
    """A deadline. Searches stop by counting their work, and look here only as a last resort, so
    a search is repeatable unless `ran_out` is set."""

    def __init__(
        self,
        seconds: float = math.inf,
        progress: Progress | None = None,
        parent: "Clock | None" = None,
    ) -> None:
        self._began = _TIMER.now()
        self._seconds = seconds
        self._progress = progress
        self._root: Clock = parent._root if parent else self
        self._interrupted = self._ran_out = False

    @property
    def elapsed(self) -> float:
        return _TIMER.now() - self._began

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._seconds - self.elapsed)

    @property
    def interrupted(self) -> bool:
        return self._root._interrupted

    @property
    def ran_out(self) -> bool:
        """Whether this clock, or a part of it, has cut any work short."""
        return self._root._ran_out

    def expired(self) -> bool:
        """Whether to stop. Ask only where there is more to do."""
        if over := self.remaining <= 0:
            self.cut_short()
        return over

    def cut_short(self) -> None:
        """Record that some work was dropped for lack of time."""
        self._root._ran_out = True

    def part(self, fraction: float) -> "Clock":
        """A clock for one stage, with a fraction of the time that remains."""
        return Clock(self.remaining * fraction, self._progress, self)

    def say(self, message: str) -> None:
        if self._progress:
            self._progress(message)

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """Let a first Ctrl-C end the time, so that the search keeps what it has."""
        ours = threading.current_thread() is threading.main_thread()
        if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def interrupt(*_: object) -> None:
            self._root._interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
