"""Print results, errors and progress."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, Group

from .detail_tables import detail_table
from .registry import TABLE, report_of
from .text import plain

_QUIET_SECONDS = 3.0
_PIPED_WIDTH = 100


def show(result: Any, details: bool = False) -> None:
    """Print a command's result in words and tables. `details` adds phases and whole routes."""
    reconfigure = getattr(sys.stdout, "reconfigure", None)
    if reconfigure:
        reconfigure(errors="backslashreplace")
    shown = report_of(result, TABLE)
    if isinstance(shown, str):  # A file's text goes out as it is.
        sys.stdout.write(shown)
        return
    if (learning := getattr(result, "learning", None)) and not learning.learns:
        shown = Group(plain(f"{learning.message}\n", "bold yellow"), shown)
    if details:
        shown = Group(shown, detail_table(result))
    elif result.command == "plan" and result.source != "none":
        shown = Group(shown, plain("--details adds the phases, shifts and whole routes.", "dim"))
    if sys.stdout.isatty():
        Console(highlight=False).print(shown)
        return
    console = Console(highlight=False, width=_PIPED_WIDTH)
    with console.capture() as captured:
        console.print(shown)
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def show_error(message: str) -> None:
    Console(stderr=True, highlight=False).print(plain(f"Error: {message}"), soft_wrap=True)


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Show progress on stderr: a live line on a terminal, and a line every few seconds in a log."""
    console = Console(stderr=True, highlight=False)
    if console.is_terminal:
        with console.status("Starting (a first run compiles for some seconds)") as status:
            yield lambda message: status.update(plain(message))
        return
    last = time.monotonic()

    def say(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _QUIET_SECONDS:
            last = time.monotonic()
            console.print(plain(message), soft_wrap=True)

    yield say
