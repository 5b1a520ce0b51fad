"""The planner on the known cases and the suite: damage, bounds and the time of a whole command."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import mean, median
from typing import Any

from poisonplan.planner import plan

from .common import LEARNERS, print_table, suite

SETTINGS = {"defaults": [], "p 0.5, δ 2, noise 0.3": ["--p=0.5", "--delta=2", "--noise=0.3"]}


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


def suite_rows() -> Iterator[list[object]]:
    for setting, options in SETTINGS.items():
        for learner in LEARNERS:
            runs = [command(graph, f"--learner={learner}", *options) for graph in suite()]
            seconds = [time for _, time in runs]
            simulated = mean(found["validation"]["damage"] for found, _ in runs)
            planned = [
                plan(graph, learner=learner, trials=0, **_keywords(options)) for graph in suite()
            ]
            damage = mean(result.planned_damage for result in planned)
            bound = mean(result.bound.damage for result in planned)
            met = sum(result.status == "optimal" for result in planned)
            figures = f"{simulated:.3f}", f"{damage:.3f}", f"{bound:.3f}", f"{damage / bound:.1%}"
            times = f"{median(seconds):.1f}", f"{max(seconds):.1f}"
            yield [setting, learner, *figures, f"{met} of {len(planned)}", *times]


def _keywords(options: list[str]) -> dict[str, Any]:
    pairs = (option.removeprefix("--").split("=") for option in options)
    return {name: float(value) for name, value in pairs}


if __name__ == "__main__":
    headers = [
        "Graph",
        "Update",
        "`--max-phases`",
        "Target, value",
        "Phases",
        "Success (simulated)",
    ]
    print_table(headers, case_rows())
    headers = ["Setting", "Update", "Simulated", "Planned", "Bound", "Planned ÷ bound"]
    print_table([*headers, "Proved optimal", "Median s", "Longest s"], suite_rows())
