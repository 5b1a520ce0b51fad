"""The simulator under attack, against plain learners with no attack, in one run."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import gymnasium
import numba
import numpy as np

from poisonplan.models import Problem
from poisonplan.models.types import Floats, Ints
from poisonplan.planner import PoisonWrapper, plan
from poisonplan.simulator.trials import run_trials
from tests.plain_learner import PlainLearner, rows_of

from .common import DATA, LEARNERS, print_table

GRAPH = DATA / "suite" / "deep-2.csv"
"""Every path has three steps."""
TRIALS = 4000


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


def speed(work: Callable[[], object], problem: Problem, trials: int) -> float:
    """Steps a second, at best of five runs."""
    times = []
    for _ in range(5):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return trials * problem.scenario.length * problem.environment.depth / min(times)


def rows() -> Iterator[list[str]]:
    for learner in LEARNERS:
        for explore in ("path", "step"):
            attack = plan(GRAPH, learner=learner, explore=explore).plan
            problem, graph = attack.problem, attack.problem.environment
            arrays = graph.first_edge, graph.target, graph.reward
            loop = speed(lambda a=arrays: plain_loop(*a, TRIALS), problem, TRIALS)
            edges = rows_of(graph)
            python = speed(
                lambda a=(edges, 0, learner, None, explore): PlainLearner(*a).train(), problem, 1
            )
            kinds = {"rules": replace(attack, feedback=None, fences=())}
            if attack.fences:
                kinds["rules and fences"] = replace(attack, feedback=None)
            if attack.feedback:
                kinds["rules, fences and prices" if attack.fences else "rules and prices"] = attack
            for kind, run in kinds.items():
                ours = speed(lambda run=run: run_trials(run, TRIALS), problem, TRIALS)
                figures = f"{ours / 1e6:.0f}", f"{ours / loop:.1f}", f"{ours / python:.0f}"
                yield [learner, explore, kind, *figures]


def wrapper_rows() -> Iterator[list[str]]:
    """A step of a wrapped Gymnasium environment against a bare one, at best of five runs."""
    for name in ("FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"):
        attack = plan(f"gym:{name}", discount=0.9, alpha=0.5, trials=20, effort=0.05).plan
        actions = np.random.default_rng(0).integers(4, size=20_000).tolist()

        def seconds(env: gymnasium.Env, actions: list[int] = actions) -> float:
            env.reset(seed=0)
            began = time.perf_counter()
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()
            return (time.perf_counter() - began) / len(actions)

        envs = gymnasium.make(name), PoisonWrapper(gymnasium.make(name), attack)
        bare, wrapped = np.min([[seconds(env) for env in envs] for _ in range(5)], axis=0)
        yield [f"`{name}`", f"{bare * 1e6:.1f}", f"{wrapped / bare:.2f}"]


if __name__ == "__main__":
    print_table(["Environment", "Bare step (µs)", "Wrapped ÷ bare"], wrapper_rows())
    headers = ["Learner", "Exploration", "Attack", "Million steps/s", "× numba loop", "× Python"]
    print_table(headers, rows())
