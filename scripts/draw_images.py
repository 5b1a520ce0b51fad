"""Redraw the pictures in docs/images. Run it with poisonplan installed."""

import tempfile
from pathlib import Path

from poisonplan import planner, reports

FOLDER = Path(__file__).parents[1] / "docs" / "images"
OPTIONS = {"time_limit": 120}
"""Long enough for each search to end by itself, which makes the pictures repeatable."""


TOTALS = """
files = ["example:stall", "example:two-stalls"]
attacks = ["none", "penalty", "interference", "planner"]
total = [30, 100, 200, 440, 1000, 2200]
time_limit = 120
"""


def total_sweep() -> planner.SweepResult:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "total.toml").write_text(TOTALS)
        return planner.sweep(file)


def main() -> None:
    results = {
        "plan": planner.plan("example:two-stalls", **OPTIONS),
        "compare": planner.compare("example:two-stalls", **OPTIONS),
        "total": total_sweep(),
        "maze": planner.plan("example:maze", **OPTIONS),
        "grid": planner.plan(
            "example:grid", alpha=0.1, warm=100, episodes=900, delta=0.3, **OPTIONS
        ),
    }
    for name, result in results.items():
        file = FOLDER / f"{name}.png"
        reports.save_figure(reports.figure_of(result), file, dpi=100)
        print(file)


if __name__ == "__main__":
    main()
