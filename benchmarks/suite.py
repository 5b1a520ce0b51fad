"""The planner on the known cases and the suite: damage, bounds and the time of a whole command."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

from poisonplan.planner import plan

from .common import LEARNERS, on_all_cores, print_table, suite


def command(*arguments: object) -> tuple[dict[str, Any], float]:
    """The JSON of one `plan` command, and its seconds, start-up included."""
    began = time.perf_counter()
    call = [sys.executable, "-P", "-m", "poisonplan.cli", "plan", *map(str, arguments), "--json"]
    found = json.loads(subprocess.check_output(call, stderr=subprocess.DEVNULL))
    return found, time.perf_counter() - began


def case_rows() -> Iterator[list[object]]:
    for name in ("stall", "two-stalls"):
        for learner, cap in [
            ("q-learning", None),
            ("average", None),
            ("average", 1),
            ("average", 2),
        ]:
            result = plan(f"example:{name}", learner=learner, max_phases=cap)
            assert result.validation is not None
            target = f"{''.join(result.target.path or ())}, {result.target.value:g}"
            success = f"{result.validation.success:.1%}"
            yield [name, learner, cap or "any", target, len(result.phases), success]


def planned(graph: Path, learner: str) -> tuple[float, float, bool]:
    result = plan(graph, learner=learner, trials=0)
    assert result.planned_damage is not None and result.bound is not None
    return result.planned_damage, result.bound.damage, result.status.endswith("optimal")


def suite_rows() -> Iterator[list[object]]:
    for learner in LEARNERS:
        runs = [command(graph, f"--learner={learner}") for graph in suite()]
        simulated = mean(found["validation"]["damage"] for found, _ in runs)
        closed = sum(bool(found["grid"]) and found["grid"]["gap"] == 0 for found, _ in runs)
        damages, bounds, proved = zip(*on_all_cores(planned, suite(), learner), strict=True)
        figures = (f"{figure:.3f}" for figure in (simulated, mean(damages), mean(bounds)))
        whole = [seconds for _, seconds in runs]
        proving = [sum(s["seconds"] for s in f["stages"] if s["name"] == "proof") for f, _ in runs]
        searching = [a - b for a, b in zip(whole, proving, strict=True)]
        times = (f"{seconds:.1f}" for seconds in (median(whole), median(searching), max(whole)))
        yield [learner, *figures, sum(proved), closed, *times]


if __name__ == "__main__":
    headers = [
        "Graph",
        "Learner",
        "`--max-phases`",
        "Target, value",
        "Phases",
        "Success (simulated)",
    ]
    print_table(headers, case_rows())
    headers = ["Learner", "Simulated", "Planned", "Bound", "Proved", "Grid closed by default"]
    print_table([*headers, "Median s", "Less the proof", "Longest s"], suite_rows())
