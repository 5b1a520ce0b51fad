"""The time that a search has, Ctrl-C, and its progress messages."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

Progress = Callable[[str], None]

GRACE = 0.6
"""Seconds that a step which cannot stop halfway, such as a first trial, gets after the deadline."""


class _CompileTimer(event.Listener):
    """Adds up the time in which numba compiles or loads code, which no time limit counts."""

    def __init__(self) -> None:
        self._done = self._began = 0.0
        self._depth = 0
        self._lock = threading.RLock()
        self.watcher: Callable[[bool], None] = lambda _: None
        """Is told whenever the time stops or goes on."""

    def on_start(self, event: object = None) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._began = time.monotonic()
                self.watcher(True)

    def on_end(self, event: object = None) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._done += time.monotonic() - self._began
                self.watcher(False)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """For as long as another process compiles on this one's behalf."""
        self.on_start()
        try:
            yield
        finally:
            self.on_end()

    @property
    def stands_still(self) -> bool:
        return self._depth > 0

    def now(self) -> float:
        """A time that stands still during compiling."""
        with self._lock:
            return (self._began if self.stands_still else time.monotonic()) - self._done


TIMER = _CompileTimer()
event.register("numba:compiler_lock", TIMER)


class Clock:
    """A deadline. Searches stop by counting their work, and look here only as a last resort, so
    a search is repeatable unless `ran_out` is set."""

    def __init__(
        self,
        seconds: float = math.inf,
        progress: Progress | None = None,
        parent: Clock | None = None,
    ) -> None:
        self._began = TIMER.now()
        self.limit = seconds
        self.progress = progress
        """Only that of the whole time limit's clock counts."""
        self._parent = parent
        self._root: Clock = parent._root if parent else self
        self._interrupted_at = math.inf
        self.ran_out = False
        """Whether this clock, or a part of it, has cut any work short."""
        self.headline = ""
        """What the whole time limit's clock says before each message."""

    @property
    def elapsed(self) -> float:
        return TIMER.now() - self._began

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self.limit - self.elapsed)

    @property
    def interrupted(self) -> bool:
        return self._root._interrupted_at < math.inf

    @property
    def overdue(self) -> bool:
        """Whether even the grace after the whole time limit, or after Ctrl-C, is over."""
        root = self._root
        return root.elapsed > min(root.limit, root._interrupted_at) + GRACE

    def expired(self) -> bool:
        """Whether to stop. Ask only where there is more to do."""
        if over := self.remaining <= 0:
            self.cut_short()
        return over

    def cut_short(self) -> None:
        """Record that some work was dropped for lack of time."""
        self.ran_out = True
        if self._parent:
            self._parent.cut_short()

    def interrupt(self) -> None:
        """End the whole time limit now."""
        self._root._interrupted_at = min(self._root._interrupted_at, self._root.elapsed)

    def part(self, fraction: float) -> Clock:
        """A clock for one stage, with a fraction of the time that remains."""
        return Clock(self.remaining * fraction, parent=self)

    @property
    def whole(self) -> Clock:
        """The clock of the whole time limit."""
        return self._root

    def attempt(self, fraction: float) -> Clock:
        """A `part` for work that may be taken up again, so that its end cuts nothing short yet."""
        clock = self.part(fraction)
        clock._parent = None
        return clock

    def say(self, message: str) -> None:
        if self._root.progress:
            self._root.progress(f"{self._root.headline}{message}")

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """Let a first Ctrl-C end the time, so that the search keeps what it has."""
        ours = threading.current_thread() is threading.main_thread()
        if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def interrupt(*_: object) -> None:
            self.interrupt()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


class Work:
    """What a search may do before it stops by itself. Counting work, not time, makes it repeatable.

    The unit is about a microsecond of one core.
    """

    def __init__(self, allowed: float) -> None:
        self.left = allowed

    def spend(self, amount: float) -> None:
        self.left -= amount

    def goes_on(self, clock: Clock) -> bool:
        """Whether there is both work and time left."""
        return self.left > 0 and not clock.expired()
