"""Redraw the pictures in docs/images. Run it with poisonplan installed."""

from pathlib import Path

from poisonplan import planner, reports

FOLDER = Path(__file__).parents[1] / "docs" / "images"
OPTIONS = {"time_limit": 120}
"""Long enough for each search to end by itself, which makes the pictures repeatable."""


def main() -> None:
    results = {
        "plan": planner.plan("example:two-stalls", **OPTIONS),
        "compare": planner.compare("example:two-stalls", **OPTIONS),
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
