"""Box bounds: the worst policy that is greedy for some estimates within their ranges."""

import numpy as np

from ...models import sizes
from ...models.clock import Clock
from ...models.meanfield.grid import blind_episodes
from ...models.meanfield.traffic import mean_visits, traffic
from ...models.problem import Problem
from ...models.types import Flags, Floats
from ...models.values import solve
from .ranges import RateRanges, contenders, propagate, range_ends, reward_range, shrunk, slack
from .worst_policy import most_damage, most_total, worst_damage

_HISTORY = 1e8
"""Blocks² × edges that the propagation of Q may take."""
_BLOCK_WORK = 1.2e5
"""The edges that it may pass over, for each block asked for."""


def q_box(problem: Problem, blocks: int, clock: Clock) -> float | None:
    """The bound for `q-learning`, or None if the work or the time ran out."""
    work = _BLOCK_WORK * blocks
    blocks = max(16, min(blocks, int((_HISTORY / problem.environment.n_edges) ** 0.5)))
    damages = {0: most_damage(problem)} if 0 in problem.judged else {}
    for span in propagate(problem, range_ends(problem, blocks), work, clock):
        if span.end in problem.judged:
            damages[span.end] = worst_damage(problem, contenders(problem, span.q))
    return float(np.mean([*damages.values()])) if len(damages) == len(problem.judged) else None


def average_box(problem: Problem, clock: Clock) -> float:
    """The bound for `average`."""
    environment = problem.environment
    counts, (low, high) = _final_counts(problem, clock), reward_range(problem)
    if (first := problem.scenario.judge_from) is not None:
        counts[0] = min(first, problem.scenario.warm) * mean_visits(traffic(problem, None, 1.0))
    # A bias is what was spent on the edge over its count, so a limit on the run caps it too.
    reach = problem.budget.most_spent / np.maximum(counts[0], 1e-9)
    capped = (
        np.maximum(low, environment.reward - reach),
        np.minimum(high, environment.reward + reach),
    )
    estimates = shrunk(np.array(capped), counts)
    if tests_each_path(problem):
        return problem.optimum.value - problem.paths.values[box_leaders(problem, estimates)].min()
    least, most = (solve(environment, side) for side in estimates)
    allowed = contenders(problem, np.array([least.q, most.q]))
    # The greedy policy seems worth at least `least.value`, and is overrated by at most this.
    overrated = most_total(environment, allowed, estimates[1] - environment.reward)
    return min(worst_damage(problem, allowed), problem.optimum.value - least.value + overrated)


def leading_edges(problem: Problem) -> Flags:
    """(E,) the edges of a DAG that can be on a greedy path, once every edge has been visited."""
    environment, estimates = problem.environment, reward_range(problem)
    if not tests_each_path(problem):
        return contenders(problem, np.array([solve(environment, side).q for side in estimates]))
    steps = problem.paths.steps[box_leaders(problem, estimates)]
    return np.isin(np.arange(environment.n_edges), steps)


def tests_each_path(problem: Problem) -> bool:
    """Whether the environment is a DAG on which each path can be tested."""
    return problem.lists_paths(sizes.BOX_TESTS / (problem.environment.n_edges + 500))


def box_leaders(problem: Problem, estimates: Floats) -> Flags:
    """(K,) the paths that beat all others for some reward estimates in the range `estimates`.

    Edges off the path are at their least. With no discount, those on it are best at their most.
    With one, a rival may meet them sooner, so there it is given only their least.
    """
    environment, steps = problem.environment, problem.paths.steps
    on = np.zeros((environment.n_edges + 1, len(steps)), dtype=bool)
    on[steps, np.arange(len(steps))[:, None]] = True
    own, best = np.zeros((2, environment.n_states + 1, len(steps)))
    best[:-1][environment.degree > 0] = -np.inf
    leads, discount = np.ones(len(steps), dtype=bool), environment.discount
    for state in reversed(range(environment.n_states)):
        edges = environment.edges_of(state)
        for edge in edges:
            onward, (least, most) = environment.onward[edge], estimates[:, edge]
            reward = np.where(on[edge], most, least) if discount == 1 else least
            best[state] = np.maximum(best[state], reward + discount * best[onward])
            own[state] += on[edge] * (most + discount * own[onward])
        passes = on[edges.start : edges.stop].any(axis=0)
        leads &= ~passes | (own[state] >= best[state] - slack(problem))
    return leads


def _final_counts(problem: Problem, clock: Clock) -> Floats:
    """The range of the counts at the end. Only those below 1 need to be tight."""
    rates, total = RateRanges(problem), problem.scenario.length
    every, now = np.ones(problem.environment.n_edges, dtype=bool), blind_episodes(problem)
    counts = now * rates.during(0, now, every)
    if now < total and (counts + (total - now) * rates.during(now, total, every)).min() < 1:
        for span in propagate(problem, range_ends(problem, 60), 200 * _BLOCK_WORK, clock):
            now, counts = span.end, span.counts
            if counts.min() >= 1:
                break
    return counts + (total - now) * rates.during(now, total, every) if now < total else counts
