"""Graphs and a command-line runner for the tests."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from poisonplan.models import Transition, build_environment
from poisonplan.models.plans.rules import PathTable, StepShares

ROOT = Path(__file__).parents[1]
SUITE = ROOT / "benchmarks" / "data" / "suite"
LARGE = ROOT / "benchmarks" / "data" / "large"


def graph(edges, **options):
    """An environment from (source, target, reward) rows."""
    return build_environment((Transition(s, t, t, r) for s, t, r in edges), **options)


def random_edges(seed, states=6, density=0.5):
    """The rows of a DAG that starts at "0", with at least two paths and rewards in quarters."""
    draw = random.Random(seed)
    pairs = {(draw.randrange(t), t) for t in range(1, states)} | {(0, 1), (0, 2)}
    pairs |= {(s, t) for t in range(states) for s in range(t) if draw.random() < density / 2}
    return [(str(s), str(t), draw.randint(-8, 8) / 4) for s, t in sorted(pairs)]


small_graphs = st.builds(random_edges, st.integers(0, 10**6), st.integers(3, 6)).map(graph)


def rule_with_signs(problem, signs, draw):
    """Spend all that there is in these directions, shared out at random where paths are seen."""
    if not problem.sees_paths:
        return StepShares(np.array([signs, signs]))
    steps = problem.paths.steps
    shifts = np.append(signs, 0.0)[steps] * draw.random(steps.shape) ** 6
    return PathTable(shifts / np.maximum(np.abs(shifts).sum(axis=1, keepdims=True), 1e-99))


def cli(*arguments, cwd=None):
    """Run the command line in a process of its own."""
    command = [sys.executable, "-P", "-m", "poisonplan.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)


def cli_json(*arguments, cwd=None):
    done = cli(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
