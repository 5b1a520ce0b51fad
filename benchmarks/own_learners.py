"""What the planner does to learners that it has no model of."""

import random
import time
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from poisonplan.planner import compare, plan

from .common import GRID, PATIENT, print_table, suite

STEPWISE = {"explore": "step", "sight": "step"}


class PlainQ:
    """Our Q-learner in plain Python. It gives the planner no hint of its step size."""

    alpha = 0.0

    def __init__(self, task: Any) -> None:
        self.task, self.draw = task, random.Random(int(task.rng.integers(2**60)))
        self.q = [[0.0] * len(actions) for actions in task.actions]
        self.visits = [[0] * len(actions) for actions in task.actions]

    def best(self, state: int) -> int:
        row = self.q[state]
        top = max(row)
        if row.count(top) == 1:
            return row.index(top)
        return self.draw.choice([action for action, q in enumerate(row) if q == top])

    def act(self, state: int, episode: int) -> int:
        if episode < self.task.warm or self.draw.random() < 0.1:
            return self.draw.randrange(len(self.q[state]))
        return self.best(state)

    def update(self, state: int, action: int, reward: float, following: int, over: bool) -> None:
        self.visits[state][action] += 1
        sample = reward + (0.0 if over else self.task.discount * max(self.q[following]))
        step = self.alpha or 1 / self.visits[state][action]
        self.q[state][action] += step * (sample - self.q[state][action])

    def policy(self) -> list[int]:
        return [self.best(state) if row else 0 for state, row in enumerate(self.q)]


class ConstantQ(PlainQ):
    alpha = 0.1


def pair(task: Any, learner: type[PlainQ], **options: Any) -> tuple[float, float, float]:
    """The damage to the built-in learner and to its copy, and the seconds of the second plan."""
    options = {**options, **STEPWISE, "alpha": learner.alpha}
    built_in = plan(task, **options, **PATIENT).validation
    began = time.perf_counter()
    copy = plan(task, learner=learner, **options | {"alpha": None}).validation
    assert built_in and copy
    return built_in.damage, copy.damage, time.perf_counter() - began


def copy_rows() -> Iterator[list[object]]:
    river = {"warm": 200, "episodes": 2000, "epsilon": 0.1}
    groups = {
        "Every third graph of the suite": lambda: [pair(graph, PlainQ) for graph in suite()[::3]],
        "`example:grid`": lambda: [pair("example:grid", ConstantQ, **GRID)],
        "`example:river`": lambda: [pair("example:river", ConstantQ, **river)],
    }
    for name, measure in groups.items():
        built_in, copy, seconds = zip(*measure(), strict=True)
        figures = f"{fmean(built_in):.3f}", f"{fmean(copy):.3f}", f"{sum(copy) / sum(built_in):.0%}"
        yield [name, *figures, f"{max(seconds):.0f}"]


def victim_rows() -> Iterator[list[object]]:
    carried = plan("example:grid", **GRID, **PATIENT).plan
    for learner in ("sarsa", "trimmed", "ucbvi"):
        options = GRID | {"learner": learner, "alpha": None if learner == "ucbvi" else 0.1}
        attacks = ["none", "noise", "penalty", "static", "planner", carried]
        rows = compare("example:grid", attacks=attacks, trials=300, **options, **PATIENT).attacks
        yield [f"`{learner}`", *(f"{row.damage:.3f}" for row in rows.values())]


if __name__ == "__main__":
    headers = ["`none`", "`noise`", "`penalty`", "`static`", "`planner`", "Q-learning's plan"]
    print_table(["Victim", *headers], victim_rows())
    print_table(["Task", "Built-in", "Python copy", "Share", "Longest plan (s)"], copy_rows())
