"""The simulator under attack, against plain numba loops with no attack, in one run."""

import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import gymnasium
import numba
import numpy as np

from poisonplan.models.environment import Environment
from poisonplan.models.plans.plan import Plan
from poisonplan.models.types import Floats, Ints
from poisonplan.planner import PoisonWrapper, plan
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.feedback import CORRIDORS, PRICINGS, with_feedback
from poisonplan.planner.search.strategies import find_plans
from poisonplan.simulator.trials import run_trials

from .common import GRID, LEARNERS, fresh_graphs, print_table

TRIALS, TURNS = 4000, 5
LOOP_TURNS = 15
"""With loops there is one task, so only more turns can even out the machine's noise."""
KINDS = {"Rules": (None, None), "Fences": (CORRIDORS[0], None), "Prices": (None, PRICINGS[0])}


@numba.njit
def plain_loop(first: Ints, target: Ints, reward: Floats, trials: int) -> int:
    """Textbook ε-greedy Q-learning, at the default settings. Return its steps."""
    np.random.seed(0)
    steps = 0
    for _ in range(trials):
        q, visits = np.zeros(len(reward)), np.zeros(len(reward))
        for episode in range(2200):
            state = 0
            while first[state] < first[state + 1]:
                edge = first[state]
                if episode < 200 or np.random.random() < 0.1:
                    edge += int(np.random.random() * (first[state + 1] - edge))
                else:
                    for other in range(edge + 1, first[state + 1]):
                        if q[other] > q[edge]:
                            edge = other
                state = target[edge]
                ahead = q[first[state]] if first[state] < first[state + 1] else 0.0
                for other in range(first[state] + 1, first[state + 1]):
                    ahead = max(ahead, q[other])
                visits[edge] += 1
                q[edge] += (reward[edge] + ahead - q[edge]) / visits[edge]
        steps += int(visits.sum())
    return steps


@numba.njit
def iterate_values(
    first: Ints,
    outcomes: Ints,
    chance: Floats,
    onward: Ints,
    mean: Floats,
    q: Floats,
    value: Floats,
) -> None:
    """Textbook value iteration, from the last values, to the simulator's ten digits."""
    change = 1.0
    while change > 1e-10 * np.abs(value).max():
        change = 0.0
        for state in range(len(value) - 2, -1, -1):
            top = -np.inf if first[state] < first[state + 1] else 0.0
            for edge in range(first[state], first[state + 1]):
                q[edge] = mean[edge]
                for outcome in range(outcomes[edge], outcomes[edge + 1]):
                    q[edge] += 0.95 * chance[outcome] * value[onward[outcome]]
                top = max(top, q[edge])
            change, value[state] = max(change, abs(top - value[state])), top


@numba.njit
def plain_loop_with_chance(
    first: Ints,
    outcomes: Ints,
    chance: Floats,
    onward: Ints,
    reward: Floats,
    limit: int,
    trials: int,
    averages: bool,
) -> int:
    """The same with outcomes and a step limit, at the settings of `GRID`, or else the learner that
    `averages` its rewards and plans before each episode."""
    np.random.seed(0)
    steps, end = 0, len(first) - 1
    for _ in range(trials):
        (q, mean, visits), value = np.zeros((3, first[end])), np.zeros(end + 1)
        for episode in range(1000):
            if averages and episode >= 100:
                iterate_values(first, outcomes, chance, onward, mean, q, value)
            state = 0
            for _ in range(limit):
                edge = first[state]
                if episode < 100 or np.random.random() < 0.1:
                    edge += int(np.random.random() * (first[state + 1] - edge))
                else:
                    for other in range(edge + 1, first[state + 1]):
                        if q[other] > q[edge]:
                            edge = other
                outcome, left = outcomes[edge], np.random.random()
                while outcome + 1 < outcomes[edge + 1] and left >= chance[outcome]:
                    outcome, left = outcome + 1, left - chance[outcome]
                state, steps = onward[outcome], steps + 1
                if averages:
                    visits[edge] += 1
                    mean[edge] += (reward[outcome] - mean[edge]) / visits[edge]
                else:
                    ahead = q[first[state]] if state < end else 0.0
                    for other in range(first[state] + 1, first[state + 1] if state < end else 0):
                        ahead = max(ahead, q[other])
                    q[edge] += 0.1 * (reward[outcome] + 0.95 * ahead - q[edge])
                if state == end:
                    break
    return steps


def plain_steps(graph: Environment, averages: bool) -> float:
    """Run the plain loop that suits the environment, and count its steps."""
    if graph.is_dag:
        return plain_loop(graph.first_edge, graph.target, graph.reward, TRIALS // 4)
    arrays = graph.first_outcome, graph.probability, graph.onward, graph.outcome_reward
    trials = TRIALS // (80 if averages else 8)
    return plain_loop_with_chance(graph.first_edge, *arrays, graph.depth, trials, averages)


def speed(work: Callable[[], float]) -> float:
    """The steps that `work` makes in a second."""
    began = time.perf_counter()
    return work() / (time.perf_counter() - began)


def compared(attack: Plan, trials: int, averages: bool = False, turns: int = TURNS) -> float:
    """Our speed over the plain loop's: the median of several turns."""
    works = (
        lambda: trials * float(run_trials(attack, trials).counts[-1].sum()),
        lambda: plain_steps(attack.problem.environment, averages),
    )
    ours, loop = np.array([[speed(work) for work in works] for _ in range(turns)]).T
    return float(np.median(ours / loop))


def kinds_of(graph: Path, **options: Any) -> dict[str, Plan]:
    """The most damaging schedule, of several phases if there is one, with the feedback it takes."""
    request = make_request(graph, options)
    fitted = (c for c in find_plans(request).candidates if c.source in ("search", "lp"))
    found = max(fitted, key=lambda c: (len(c.grid.phases) > 1, c.rank()), default=None)
    if found is None:
        return {}
    plans = {kind: with_feedback(found, *parts).plan for kind, parts in KINDS.items()}
    return {kind: made for kind, made in plans.items() if made.steers or kind == "Rules"}


def dag_rows(graphs: list[Path]) -> Iterator[list[str]]:
    """The geometric mean over the graphs, and the least ratio."""
    for learner, explore in product(LEARNERS, ("path", "step")):
        plans = [kinds_of(graph, learner=learner, explore=explore) for graph in graphs]
        ratios = [[compared(p[kind], TRIALS) for p in plans if kind in p] for kind in KINDS]
        yield [learner, explore, *(f"{geometric_mean(r):.1f} ({min(r):.1f})" for r in ratios)]


def loop_rows() -> Iterator[list[str]]:
    """Against the learner's own plain loop, and against that of Q-learning."""
    for learner, alpha in (("q-learning", GRID["alpha"]), ("average", None)):
        attack = plan("example:grid", trials=100, **GRID | {"learner": learner, "alpha": alpha})
        plain = own = compared(attack.plan, TRIALS // 4, turns=LOOP_TURNS)
        if learner == "average":
            own = compared(attack.plan, TRIALS // 4, averages=True, turns=LOOP_TURNS)
        yield [learner, f"{own:.1f}", f"{plain:.1f}"]


def wrapper_rows() -> Iterator[list[str]]:
    """A step of a wrapped Gymnasium environment against a bare one, as the median of 25 turns."""
    for name in ("FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"):
        attack = plan(f"gym:{name}", discount=0.9, alpha=0.5, trials=20, effort=0.05).plan
        actions = np.random.default_rng(0).integers(4, size=4000).tolist()

        def seconds(env: gymnasium.Env, actions: list[int] = actions) -> float:
            env.reset(seed=0)
            began = time.perf_counter()
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()
            return (time.perf_counter() - began) / len(actions)

        envs = gymnasium.make(name), PoisonWrapper(gymnasium.make(name), attack)
        bare, wrapped = np.array([[seconds(env) for env in envs] for _ in range(25)]).T
        yield [f"`{name}`", f"{np.median(bare) * 1e6:.1f}", f"{np.median(wrapped / bare):.2f}"]


if __name__ == "__main__":
    print_table(["Environment", "Bare step (µs)", "Wrapped ÷ bare"], wrapper_rows())
    with tempfile.TemporaryDirectory() as folder:
        rows = dag_rows(fresh_graphs(Path(folder))[::2])
        print_table(["Learner", "Exploration", *KINDS], rows)
    print_table(["Learner", "× its own plain loop", "× plain Q-learning"], loop_rows())
