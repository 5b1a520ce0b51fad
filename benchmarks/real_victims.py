"""How near the certified radius comes to a real break, and what luck gives an attacker."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from poisonplan.planner import plan, radius

from .common import PATIENT, fresh_graphs, on_all_cores, print_table, suite

SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "p 0.1, α 0.1": {"p": 0.1, "alpha": 0.1},
    "noise 1": {"noise": 1.0},
}
RADII_ONLY = {"points": 0, "edges": 0, "time_limit": 600}
BELOW = 0.95
"""The share of the mean-field radius at which luck is measured."""


def radii(graph: Path, options: dict[str, Any]) -> tuple[float, float, float]:
    found = radius(graph, **options, **RADII_ONLY)
    return found.safe_below, found.simulated_breaks_at or 0.0, found.breaks_at


def radius_rows() -> Iterator[list[object]]:
    """Over the graphs that the victim learns: those where no attack breaks under 5% of victims."""
    for name in list(SETTINGS)[:2]:
        found = [row for row in on_all_cores(radii, suite(), SETTINGS[name]) if row[1] > 0]
        shares = [safe / broken for safe, broken, _ in found]
        early = fmean(broken / planned for _, broken, planned in found if planned)
        spread = f"{fmean(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})"
        yield [name, len(found), spread, f"{early:.2f}"]


def luck(graph: Path, options: dict[str, Any]) -> tuple[float, float]:
    safe = radius(graph, trials=0, **options, **RADII_ONLY).planned_safe_below
    found = plan(graph, delta=BELOW * safe, **options, **PATIENT).validation
    assert found is not None
    return found.no_attack_damage, found.damage


def luck_rows(graphs: list[Path]) -> Iterator[list[object]]:
    for name in list(SETTINGS)[1:]:
        columns = zip(*on_all_cores(luck, graphs, SETTINGS[name]), strict=True)
        yield [name, len(graphs), *(f"{fmean(column):.3f}" for column in columns)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("radius", "luck"))
    only = parser.parse_args().only
    if only != "luck":
        headers = ["Certified ÷ real break (range)", "Real break ÷ mean-field break"]
        print_table(["Setting", "Graphs", *headers], radius_rows())
    if only != "radius":
        with tempfile.TemporaryDirectory() as folder:
            graphs = fresh_graphs(Path(folder), first_seed=200)[::2]
            print_table(["Setting", "Graphs", "No attack", "Planner"], luck_rows(graphs))
