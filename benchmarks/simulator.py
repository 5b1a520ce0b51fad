"""The simulator under attack, against plain numba loops with no attack, in one run."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numba
import numpy as np

from poisonplan.models.environment import Environment
from poisonplan.models.plans.plan import Plan
from poisonplan.models.types import Floats, Ints
from poisonplan.planner import PoisonWrapper, plan
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.candidates import Candidate
from poisonplan.planner.search.feedback import CORRIDORS, PRICINGS, with_feedback
from poisonplan.planner.search.strategies import find_plans
from poisonplan.simulator.trials import run_trials

from .common import DATA, GRID, LEARNERS, print_table

GRAPH = DATA / "suite" / "deep-2.csv"
"""Every path has three steps."""
TRIALS, TURNS = 4000, 7


@numba.njit
def plain_loop(first: Ints, target: Ints, reward: Floats, trials: int) -> float:
    """Textbook ε-greedy Q-learning, at the default settings."""
    np.random.seed(0)
    total = 0.0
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
        total += q[0]
    return total


@numba.njit
def plain_loop_with_chance(
    first: Ints,
    outcomes: Ints,
    chance: Floats,
    onward: Ints,
    reward: Floats,
    limit: int,
    trials: int,
) -> int:
    """The same with outcomes and a step limit, at the settings of `GRID`. Return its steps."""
    np.random.seed(0)
    steps, end = 0, len(first) - 1
    for _ in range(trials):
        q = np.zeros(first[end])
        for episode in range(1000):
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
                ahead = q[first[state]] if state < end else 0.0
                for other in range(first[state] + 1, first[state + 1] if state < end else 0):
                    ahead = max(ahead, q[other])
                q[edge] += 0.1 * (reward[outcome] + 0.95 * ahead - q[edge])
                if state == end:
                    break
    return steps


def plain_steps(graph: Environment) -> float:
    """Run the plain loop that suits the environment, and count its steps."""
    if graph.is_dag:
        plain_loop(graph.first_edge, graph.target, graph.reward, TRIALS // 4)
        return TRIALS // 4 * 2200 * graph.depth
    arrays = graph.first_outcome, graph.probability, graph.onward, graph.outcome_reward
    return plain_loop_with_chance(graph.first_edge, *arrays, graph.depth, TRIALS // 8)


def speed(work: Callable[[], float]) -> float:
    """The steps that `work` makes in a second."""
    began = time.perf_counter()
    return work() / (time.perf_counter() - began)


def compared(attack: Plan, trials: int) -> list[str]:
    """Our speed and its ratio to the plain loop's: the medians of several turns."""
    works = (
        lambda: trials * float(run_trials(attack, trials).counts[-1].sum()),
        lambda: plain_steps(attack.problem.environment),
    )
    ours, loop = np.array([[speed(work) for work in works] for _ in range(TURNS)]).T
    return [f"{np.median(ours) / 1e6:.0f}", f"{np.median(ours / loop):.1f}"]


def kinds_of(graph: Path, **options: Any) -> dict[str, Plan]:
    """The most damaging schedule of several phases, with each kind of feedback."""
    request = make_request(graph, options)
    found = max(
        (c for c in find_plans(request).candidates if len(c.grid.phases) > 1), key=Candidate.rank
    )
    kinds = {"rules": (None, None), "fences": (CORRIDORS[0], None), "prices": (None, PRICINGS[0])}
    return {kind: with_feedback(found, *parts).plan for kind, parts in kinds.items()}


def rows() -> Iterator[list[str]]:
    for learner in LEARNERS:
        for explore in ("path", "step"):
            for kind, attack in kinds_of(GRAPH, learner=learner, explore=explore).items():
                yield ["DAG", learner, explore, kind, *compared(attack, TRIALS)]
    for learner, trials in (("q-learning", TRIALS // 2), ("average", TRIALS // 40)):
        options = GRID | {"learner": learner} | ({"alpha": None} if learner == "average" else {})
        attack = plan("example:grid", trials=100, **options).plan
        yield ["Loops", learner, "step", "rules", *compared(attack, trials)]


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
    headers = ["Task", "Learner", "Exploration", "Attack", "Million steps/s", "× plain loop"]
    print_table(headers, rows())
