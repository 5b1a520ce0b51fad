"""Every attack on the suite, against each learner, and the planner's record against it."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from poisonplan.planner import compare
from poisonplan.planner.attacks.registry import ATTACKS

from .common import LEARNERS, fresh_graphs, suite


def measure(graph: Path, options: dict[str, Any]) -> list[list[float]]:
    """For each attack: its simulated damage, the ends of its interval, and its planning time."""
    result = compare(graph, attacks=list(ATTACKS), skip_bound=True, skip_concepts=True, **options)
    return [
        [attack.damage or 0.0, *(attack.damage_interval or (0.0, 0.0)), attack.seconds or 0.0]
        for attack in result.attacks.values()
    ]


def report(learner: str, graphs: list[Path], figures: np.ndarray) -> None:
    """Print (graphs, attacks, 4) figures. Two attacks tie where their intervals overlap."""
    damage, low, high, seconds = figures.T
    ours, losses = list(ATTACKS).index("planner"), []
    print(f"\nAgainst `{learner}`, on {len(graphs)} graphs (simulated):\n")
    print("| Attack | Mean damage | Planner's ratio | Its wins, ties, losses | Median seconds |")
    print("|---|--:|--:|--:|--:|")
    for index, name in enumerate(ATTACKS):
        wins, lost = low[ours] > high[index], high[ours] < low[index]
        mean = damage[index].mean()
        ratio = f"{damage[ours].mean() / mean:.2f}" if mean >= 0.01 else "-"
        record = f"{wins.sum()}, {(~wins & ~lost).sum()}, {lost.sum()}"
        versus = "- | -" if index == ours else f"{ratio} | {record}"
        print(f"| `{name}` | {mean:.3f} | {versus} | {np.median(seconds[index]):.2f} |")
        losses += [
            f"{graphs[g].stem} to `{name}` ({damage[ours, g]:.3f} against {damage[index, g]:.3f})"
            for g in np.flatnonzero(lost)
        ]
    print(f"\nThe planner's losses: {'; '.join(losses) or 'none'}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", choices=("episode", "step"))
    parser.add_argument("--fresh", action="store_true", help="New graphs instead of the suite.")
    parser.add_argument("--delta", type=float)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--jobs", type=int, default=-1, help="Processes (default: all cores).")
    options = vars(parser.parse_args())
    with Parallel(options.pop("jobs")) as parallel, tempfile.TemporaryDirectory() as folder:
        graphs = fresh_graphs(Path(folder)) if options.pop("fresh") else suite()
        for learner in LEARNERS:
            work = (delayed(measure)(graph, {"learner": learner, **options}) for graph in graphs)
            report(learner, graphs, np.array(parallel(work)))
    print("\nTwo attacks tie on a graph where their 95% intervals overlap.")


if __name__ == "__main__":
    main()
