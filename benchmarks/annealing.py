"""Does annealing help against an attacker who knows the schedule? Runs `defend` on the suite."""

import argparse
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from joblib import Parallel, delayed
from scipy import stats

from poisonplan.planner import DefendResult, defend

from .common import LEARNERS, print_table, suite


def change(differences: Sequence[float]) -> str:
    """A mean over the graphs, with its 95% interval."""
    half = stats.sem(differences) * stats.t.ppf(0.975, len(differences) - 1)
    return f"{fmean(differences):+.2f} ± {half:.2f}"


def print_candidates(results: Sequence[DefendResult]) -> None:
    """The candidates that every graph has, by their first attacks."""
    tables = [{defence.name: defence for defence in result.candidates} for result in results]
    rows = []
    for name in (name for name in tables[0] if all(name in table for table in tables)):
        found = [table[name] for table in tables]
        damages = [defence.attack.damage or 0.0 for defence in found]
        given = [result.given.attack.damage or 0.0 for result in results]
        rows.append(
            [
                name,
                f"{fmean(defence.cost for defence in found):.2f}",
                f"{fmean(defence.no_attack_damage for defence in found):.2f}",
                f"{fmean(damages):.2f}",
                change([a - b for a, b in zip(damages, given, strict=True)]),
            ]
        )
    print_table(["Candidate", "Cost", "No attack", "Damage", "Change from given"], rows)


def print_rechecks(results: Sequence[DefendResult]) -> None:
    """The given and the recommended victims, under both attacks."""
    rows = []
    for label in ("given", "recommended"):
        found = [getattr(result, label) for result in results]
        figures = [(d.cost, d.attack.damage, d.recheck.damage) for d in found]
        rows.append([label, *(f"{fmean(column):.2f}" for column in zip(*figures, strict=True))])
    print_table(["Victim", "Cost", "First attack", "Ten times the effort"], rows)
    helped = Counter(r.recommended.name for r in results if r.helps and r.recommended)
    names = "; ".join(f"{name} ({count})" for name, count in helped.most_common())
    print(f"A change helps on {helped.total()} of {len(results)} graphs: {names}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", choices=LEARNERS, default="q-learning")
    parser.add_argument("--every", type=int, default=1, help="take every n-th graph")
    given = parser.parse_args()
    runs = (
        delayed(defend)(path, learner=given.learner, trials=300, time_limit=10_000)
        for path in suite()[:: given.every]
    )
    results: list = list(Parallel(n_jobs=-1, verbose=10)(runs))
    print_candidates(results)
    print_rechecks(results)


if __name__ == "__main__":
    main()
