"""On a first run, compile the planner on another core while this one compiles the simulator."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ...models.compiled import awaits_cache
from ...simulator.batches import cores
from ...solvers.first_order.adam import climb

_UNSIMULATED = ("plan", "example:stall", "--trials=0", "--effort=0.01")


@contextmanager
def compiling_ahead(simulates: bool) -> Iterator[None]:
    """The other process fills the cache, where this one finds each kernel when it needs it."""
    if not (simulates and cores() > 1 and awaits_cache(climb)):
        yield
        return
    call, quiet = [sys.executable, "-Pm", "poisonplan.cli", *_UNSIMULATED], subprocess.DEVNULL
    with subprocess.Popen(call, stdin=quiet, stdout=quiet, stderr=quiet) as other:
        try:
            yield
        finally:
            other.kill()
