"""Time every command and its Python call, on a small input and on one ten times its size.

Peak memory is read from /proc, so this runs on Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from poisonplan import planner

from .common import DATA, print_table

SMALL, MEDIUM, LARGE = (
    DATA / "suite" / "wide-8.csv",
    DATA / "large" / "edges-345.csv",
    DATA / "large" / "edges-9528.csv",
)
Job = tuple[str, object, dict[str, Any]]

# The child reads its own peak, since Linux's rusage would count this process's memory too.
_MEASURED = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
from poisonplan.cli import main
main()
"""
_SWEEP = """
attacks = ["none", "free-corruption", "planner"]

[[generators]]
kind = "dag"
count = {count}
"""


def run(*arguments: object, **variables: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    call = [sys.executable, "-Pc", _MEASURED, *map(str, arguments)]
    began = time.perf_counter()
    done = subprocess.run(call, capture_output=True, check=True, env=os.environ | variables)
    return time.perf_counter() - began, int(done.stderr.split(b"VmHWM:")[1].split()[0]) / 1024


def measure(job: Job, folder: Path) -> tuple[float, float, float]:
    """The command's seconds and megabytes, and the seconds of its Python call after imports."""
    name, subject, options = job
    subjects = [] if subject is None else [subject]
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    seconds, megabytes = run(name, *subjects, *flags)
    for done in folder.glob("*-results*"):
        done.unlink()
    function = getattr(planner, name)
    began = time.perf_counter()
    function(*subjects, **options)
    return seconds, megabytes, time.perf_counter() - began


def jobs(folder: Path) -> Iterator[tuple[str, Job, Job]]:
    """For each command, what grows, a small job and a job ten times its size."""
    graphs = []
    for layers in (3, 30):
        graphs.append(folder / f"layers-{layers}.csv")
        planner.generate("layered", layers=layers, width=3, seed=11, out=str(graphs[-1]))
    for name in ("info", "plan", "bound", "compare", "radius"):
        yield "depth 3 to 30", (name, graphs[0], {}), (name, graphs[1], {})
    targets = [",".join(planner.info(graph).optimal.path or ()) for graph in graphs]
    costs = [("cost", g, {"target": t, "margin": 1}) for g, t in zip(graphs, targets, strict=True)]
    yield "depth 3 to 30", costs[0], costs[1]
    yield "345 to 9,528 edges", ("info", MEDIUM, {}), ("info", LARGE, {})
    yield "episodes", ("plan", SMALL, {}), ("plan", SMALL, {"warm": 2000, "episodes": 20_000})
    planner.plan(SMALL, out=(saved := folder / "plan.json"))
    for grows, options in (
        ("episodes, with `--total`", {"total": 400}),
        ("episodes, with `--judge-from`", {"judge_from": 200}),
        ("episodes, for SARSA", {"learner": "sarsa", "trials": 200}),
    ):
        yield grows, ("plan", SMALL, options | {"episodes": 200}), ("plan", SMALL, options)
    for size in (4, 13):
        planner.generate("grid", size=size, seed=11, out=str(folder / f"grid-{size}.json"))
    for name in ("plan", "bound", "compare", "radius"):
        small, large = ((name, folder / f"grid-{size}.json", {"alpha": 0.5}) for size in (4, 13))
        yield "16 to 169 states, with loops", small, large
    yield "trials", ("simulate", saved, {"trials": 10**4}), ("simulate", saved, {"trials": 10**5})
    yield "episodes", ("defend", SMALL, {"warm": 20, "episodes": 200}), ("defend", SMALL, {})
    layered = [("generate", "layered", {"layers": n, "width": 10}) for n in (100, 1000)]
    yield "layers", layered[0], layered[1]
    for count in (2, 20):
        (folder / f"grid-{count}.toml").write_text(_SWEEP.format(count=count))
    yield "cells", ("sweep", folder / "grid-2.toml", {}), ("sweep", folder / "grid-20.toml", {})


def rows(folder: Path) -> Iterator[list[str]]:
    for grows, *pair in jobs(folder):
        small, large = (measure(job, folder) for job in pair)
        both = [f"{a:.{d}f} / {b:.{d}f}" for a, b, d in zip(small, large, (2, 0, 2), strict=True)]
        yield [f"`{pair[0][0]}`", grows, *both, f"{large[2] / small[2]:.1f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("plan", "example:stall")
        starts = [
            ("`--help`", run("--help")[0]),
            ("`info example:stall`", run("info", "example:stall")[0]),
        ]
        print_table(["Command", "Seconds"], ([label, f"{s:.2f}"] for label, s in starts))
        headers = ["Command", "What grows", "Command s", "Peak MB", "Python call s", "Growth"]
        print_table(headers, rows(folder))
