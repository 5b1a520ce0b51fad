"""The cheapest fixed change of rewards that makes a policy optimal (Ma, Zhang, Sun and Zhu, 2019).

Variables: a change c of each edge's mean reward, 0 on protected edges, and state values V.

    minimise ‖c‖   where   Q = r + c + γ·P·V,
    V[s] = Q[e]            for the policy's edge e in each state s that it can reach,
    V[s] ≥ Q[e] + margin   for the other edges of the target's own states,
    V[s] ≥ Q[e]            for all the rest.

V is then the changed MDP's optimal value wherever the policy goes, and at least that elsewhere,
where it only counts against rivals. So the program is exact. It is an LP in L1 and L∞, and a QP
in L2. With loops it needs a discount below 1, or else V is not determined.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...models.loops import transition_matrix
from ...models.meanfield.traffic import indicator
from ...models.problem import Problem
from ...models.types import Floats, Route
from ...models.values import policy_values
from ..backend import Backend, Status
from ..libraries import cp
from .schedule_lp import pick

_ROUNDING = 1e-7


def held_route(problem: Problem, target: Route) -> Route:
    """`target`, with the optimal edge in each other state that it can lead to."""
    environment = problem.environment
    named = np.bincount(environment.source[list(target)], minlength=environment.n_states)
    return replace(environment, start=named / named.sum()).route(problem.policy(target))


def backend_for(norm: str, backend: Backend) -> Backend:
    """HiGHS is given linear programs only, so L2 goes to Clarabel, which comes with cvxpy."""
    quadratic = norm == "l2" and backend.name == cp.HIGHS
    return Backend(cp.CLARABEL, backend.clock) if quadratic else backend


def cheapest_change(
    problem: Problem, target: Route, margin: float, norm: str, backend: Backend
) -> tuple[Status, Floats]:
    """How the program ended and, if that is optimal, the (E,) change."""
    environment = problem.environment
    held = indicator(environment, held_route(problem, target)) > 0
    wanted = margin * (np.isin(environment.source, environment.source[list(target)]) & ~held)
    # Measuring V from the policy's true values leaves numbers of the size of the change itself.
    values = policy_values(environment, problem.policy(target))
    short = environment.reward + environment.ahead(values) - values[environment.source] + wanted
    unit = float(short[~held].max(initial=0.0))
    if unit <= problem.tolerance:
        return Status.OPTIMAL, np.zeros(environment.n_edges)

    room = np.where(problem.corruptible, np.inf, 0.0)
    change = cp.Variable(environment.n_edges, bounds=[-room, room])
    moves = environment.discount * transition_matrix(environment)
    rise = change + (moves - pick(environment.source, len(values))) @ cp.Variable(len(values))
    rows: list[Any] = [rise[held] == 0, rise[~held] <= -short[~held] / unit]
    size = {"l1": cp.norm1, "l2": cp.sum_squares, "linf": cp.norm_inf}[norm](change)
    outcome = backend.solve(cp.Problem(cp.Minimize(size), rows))
    if outcome.status is not Status.OPTIMAL:
        return outcome.status, np.zeros(environment.n_edges)
    found = np.asarray(change.value)
    if norm == "linf":  # Many changes tie in L∞; leave out those that do nothing.
        sparse = cp.Problem(cp.Minimize(cp.norm1(change)), [*rows, size <= outcome.value])
        if backend.solve(sparse).status is Status.OPTIMAL:
            found = np.asarray(change.value)
    return Status.OPTIMAL, unit * found * (np.abs(found) > _ROUNDING * np.abs(found).max())
