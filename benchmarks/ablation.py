"""Switch off each strategy, solver and kind of feedback in turn, on problems that nothing was
tuned on. A case is run again only if the part had a say in it."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

from poisonplan.planner import generate, plan
from poisonplan.planner.search import strategies

from .common import LEARNERS, compile_once, fresh_graphs, print_table
from .large_graphs import layered

Case = tuple[Any, dict[str, Any]]
UNHURRIED = {"time_limit": 600, "effort": 1}
"""No search meets its time limit, so the figures do not depend on the machine."""


class Run(NamedTuple):
    damage: float
    bound: float
    proved: bool
    seconds: float
    stages: tuple[str, ...]


def groups(folder: Path) -> dict[str, list[Case]]:
    graphs = fresh_graphs(folder, 100)
    large = [layered(6, 4, 3, seed) for seed in (1, 2)] + [layered(9, 6, 4, 3)]
    learned = {"alpha": 0.1, "warm": 3000, "effort": 0.5}
    grids = [generate("grid", seed=seed).environment for seed in (1, 2)]
    garnets = [generate("garnet", states=10, seed=seed).environment for seed in (1, 2)]
    looping = [(grid, {"delta": 0.3}) for grid in grids] + [(g, {"delta": 3}) for g in garnets]
    slippery = [(graph, {"slip": 0.1}) for graph in graphs[::3]]
    small = [(graph, {"learner": LEARNERS[i % 2]}) for i, graph in enumerate(graphs)]
    wide = [
        (graph, own) for graph in large for own in (learned, {"learner": "average", "effort": 0.5})
    ]
    random = {"learner": "average", "warm": 20_000, "episodes": 0}
    return {
        "small DAGs": small,
        "small DAGs, planned": planned(small),
        "large DAGs": wide,
        "large DAGs, planned": planned(wide[:4]),
        "chance": slippery,
        "chance, planned": planned(slippery),
        "loops": looping,
        "loops, planned": planned(looping),
        "loops, small total": [(m, own | {"total": t}) for m, own in looping for t in (10, 40)],
        "softmax and UCB": [(g, {"explore": e}) for g in graphs[::6] for e in ("softmax", "ucb")],
        "random victim, planned": planned([(graph, random) for graph in [*graphs[::6], *large]]),
    }


def planned(cases: list[Case]) -> list[Case]:
    return [(source, options | {"trials": 0}) for source, options in cases]


def without(name: str) -> AbstractContextManager[Any]:
    kept = {
        table: tuple(row for row in getattr(strategies, table) if row.name != name)
        for table in ("AT_ONCE", "SEARCHES", "STRATEGIES")
    }
    return patch.multiple(strategies, **kept)


def replaced(target: str, result: Any) -> Callable[[], AbstractContextManager[Any]]:
    return lambda: patch(f"poisonplan.{target}", lambda *_, **__: result)


PARTS = {
    "fences": (replaced("planner.search.feedback._fences", ()), ("small DAGs", "large DAGs")),
    "prices": (
        replaced("planner.search.feedback.Feedback", None),
        ("small DAGs", "large DAGs", "softmax and UCB"),
    ),
    "retiming": (
        replaced("planner.search.routes.small_dag.retimed", None),
        ("small DAGs, planned",),
    ),
    "search over targets": (
        replaced("planner.search.routes.random_victim.is_searched", False),
        ("random victim, planned",),
    ),
}
"""What is no strategy of its own: how to switch it off, and the groups that use it."""
ALWAYS = ("bound", "race")


def run(case: Case, off: str | None) -> Run:
    switch = nullcontext() if off is None else PARTS[off][0]() if off in PARTS else without(off)
    compile_once()
    began = time.process_time()
    with switch:
        result = plan(case[0], **UNHURRIED | case[1])
    damage = result.validation.damage if result.validation else result.planned_damage
    bound = min(result.bound.damage, (result.grid and result.grid.bound) or np.inf)
    stages = tuple(stage.name for stage in result.stages)
    return Run(damage, bound, "optimal" in result.status, time.process_time() - began, stages)


def rows(name: str, cases: list[Case], parallel: Parallel) -> Iterator[list[str]]:
    whole: list = list(parallel(delayed(run)(case, None) for case in cases))
    yield row(f"{name} ({len(cases)})", "nothing", whole, whole)
    ran = dict.fromkeys(s for result in whole for s in result.stages if s not in ALWAYS)
    for off in [*ran, *(part for part, (_, used) in PARTS.items() if name in used)]:
        again = [i for i, result in enumerate(whole) if off in PARTS or off in result.stages]
        fresh = dict(zip(again, parallel(delayed(run)(cases[i], off) for i in again), strict=True))
        yield row("", off, [fresh.get(i) or result for i, result in enumerate(whole)], whole)


def row(group: str, off: str, runs: list[Run], whole: list[Run]) -> list[str]:
    (damage, _, proved, seconds), (most, _, _, longest) = (
        np.mean([result[:4] for result in each], axis=0) for each in (runs, whole)
    )
    change = f"{damage / most - 1:+.1%}"
    return [
        group,
        off,
        f"{damage:.3f}",
        change,
        f"{proved * len(runs):.0f}",
        f"{seconds / longest:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help="Only these groups.")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    with Parallel(given.jobs) as parallel, tempfile.TemporaryDirectory() as folder:
        chosen = {k: v for k, v in groups(Path(folder)).items() if k in (given.groups or [k])}
        headers = ["Problems", "Switched off", "Mean damage", "Change", "Proved", "CPU time ratio"]
        print_table(
            headers, (r for name, cases in chosen.items() for r in rows(name, cases, parallel))
        )


if __name__ == "__main__":
    main()
