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
PARTS = ("compiling", "plan", "first", "radius", "defend")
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


def rows(old: dict[str, str], given: argparse.Namespace, folder: Path) -> Iterator[list[object]]:
    def row(name: str, pairs: list[list[float]]) -> list[object]:
        before, now = (median(side) for side in zip(*pairs, strict=True))
        return [name, len(pairs), f"{before:.2f}", f"{now:.2f}", f"{now / before:.2f}"]

    def turns(command: str, graphs: Sequence[Path], *options: str) -> list[list[float]]:
        for side in sides:  # Compiling is not to be timed here.
            seconds(command, graphs[0], *options, **side)
        return [[seconds(command, g, *options, **side) for side in sides] for g in graphs]

    def cold(variables: dict[str, str]) -> float:
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        return seconds(*stall, **variables | cache) - seconds(*stall, **variables | cache)

    stall, sides, graphs = ("plan", "example:stall"), (old, {}), suite()[:: given.every]
    if "compiling" in given.parts:
        yield row(
            "Compiling, in a first `plan`", [[cold(side) for side in sides] for _ in range(3)]
        )
    for learner in LEARNERS if "plan" in given.parts else ():
        yield row(f"`plan --learner {learner}`", turns("plan", graphs, "--learner", learner))
    for learner in LEARNERS if "first" in given.parts else ():
        first = median(first_plan(graph, learner) for graph in graphs)
        yield [f"The first verified plan, `{learner}`", len(graphs), "-", f"{first:.2f}", "-"]
    for command in ("radius", "defend"):
        if command in given.parts:
            yield row(f"`{command}`", turns(command, graphs[::2]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="0235593")
    parser.add_argument("--every", type=int, default=1, help="take only every so many graphs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        checkout = Path(name) / "poisonplan"
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, checkout], check=True)
        subprocess.run(["git", "-C", checkout, "checkout", "-q", given.commit], check=True)
        headers = ["Median seconds", "Runs", given.commit, "Now", "Ratio"]
        print_table(headers, rows({"PYTHONPATH": name}, given, Path(name)))
