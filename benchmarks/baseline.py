"""The commands of this checkout against those of an earlier commit, turn by turn in one run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from .common import LEARNERS, print_table, suite

ROOT = Path(__file__).parents[1]
_FIRST_PLAN = """
import os, sys
from poisonplan import cli, planner
planner.plan(sys.argv[1], learner=sys.argv[2], progress=lambda m: "Verified" in m and os._exit(0))
"""


def seconds(*arguments: object, **variables: str) -> float:
    """The time of one command, less what it spent on a proof against Q-learning."""
    call = [sys.executable, "-Pm", "poisonplan.cli", *map(str, arguments), "--json"]
    began = time.perf_counter()
    done = subprocess.run(call, capture_output=True, check=True, env=os.environ | variables)
    took, stages = time.perf_counter() - began, json.loads(done.stdout).get("stages", [])
    return took - sum(stage["seconds"] for stage in stages if stage["name"] == "proof")


def first_plan(graph: Path, learner: str) -> float:
    """From the start of the process until it reports a verified plan."""
    began = time.perf_counter()
    subprocess.run([sys.executable, "-Pc", _FIRST_PLAN, graph, learner], check=True)
    return time.perf_counter() - began


def rows(old: dict[str, str], graphs: Sequence[Path], folder: Path) -> Iterator[list[object]]:
    def row(name: str, pairs: list[list[float]]) -> list[object]:
        before, now = (median(side) for side in zip(*pairs, strict=True))
        return [name, len(pairs), f"{before:.2f}", f"{now:.2f}", f"{now / before:.2f}"]

    def cold(variables: dict[str, str]) -> float:
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        return seconds(*stall, **variables | cache) - seconds(*stall, **variables | cache)

    stall, sides = ("plan", "example:stall"), (old, {})
    for side in sides:
        for command in ("defend", "radius", "plan"):
            seconds(command, graphs[0], **side)
    yield row("Compiling, in a first `plan`", [[cold(side) for side in sides] for _ in range(3)])
    for learner in LEARNERS:
        pairs = [
            [seconds("plan", g, "--learner", learner, **side) for side in sides] for g in graphs
        ]
        yield row(f"`plan --learner {learner}`", pairs)
        first = median(first_plan(graph, learner) for graph in graphs)
        yield ["Its first verified plan", len(graphs), "-", f"{first:.2f}", "-"]
    for command, step in (("radius", 2), ("defend", 3)):
        yield row(
            f"`{command}`",
            [[seconds(command, g, **side) for side in sides] for g in graphs[::step]],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="0235593")
    parser.add_argument("--every", type=int, default=1, help="take only every so many graphs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        checkout = Path(name) / "poisonplan"
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, checkout], check=True)
        subprocess.run(["git", "-C", checkout, "checkout", "-q", given.commit], check=True)
        headers = ["Median seconds", "Runs", given.commit, "Now", "Ratio"]
        print_table(headers, rows({"PYTHONPATH": name}, suite()[:: given.every], Path(name)))
