"""Explain why a requested target has no plan."""

import numpy as np

from ...models.errors import NoPlanError
from ...models.greedy import greedy_policy
from ...models.meanfield.grid import make_grid
from ...models.meanfield.replay import replay
from ...models.names import route_text
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...models.types import Route
from ...solvers.bounds.worst_policy import most_total
from ...solvers.fitting import fit_grid
from ..request import Request
from .findings import Findings


def out_of_reach(request: Request, findings: Findings, luck: float = 0.0) -> NoPlanError:
    """The error that says which rival blocks the target, by how much, and whether for certain.

    `luck` is the share of simulated victims that reach it under the best plan.
    """
    problem, target, bound = request.problem, request.target or (), findings.bound
    if problem.scenario.kind.model is None:
        return NoPlanError(
            f"No plan was found for the target {route_text(problem.environment, target)}. "
            "This is not proved. Try a higher --delta or another target."
        )
    environment, damage = problem.environment, _least_damage(problem, target)
    parts = [f"No plan for the target {route_text(environment, target)}."]
    phases = findings.nearest or (Phase(target, problem.scenario.episodes),)
    grid = make_grid(problem, phases, request.margin)
    if (fit := fit_grid(grid, request.backend)) and len(grid.leads.block):
        leads, q = grid.leads, replay(fit.plan, behaviour=grid.kept_traffic).q_at(grid.ends)
        gaps, final = leads.gaps(q), leads.block == len(grid.ends) - 1
        # The LP spreads a shortfall evenly over the blocks; the last one is the plainest to read.
        row = int(
            np.where(
                final | (leads.weight == 1), gaps - 0.01 * problem.unit * final, np.inf
            ).argmin()
        )
        block = leads.block[row]
        policy = environment.with_route(
            greedy_policy(environment, q[block]),
            _before(request, grid.follow[block], int(leads.rival[row])),
        )
        rival = route_text(environment, environment.route(policy))
        when = "at the end" if final[row] else f"after {grid.ends[block]:,} episodes"
        state = f"leads by {-gaps[row]:.4g}" if gaps[row] < 0 else f"trails by only {gaps[row]:.4g}"
        state = "ties" if abs(gaps[row]) <= problem.tolerance else state
        parts.append(
            f"Under the best schedule found, the rival {rival} {state} {when} (planned), "
            f"and the margin is {request.margin:.4g}."
        )
    beyond = (
        bound is not None and len(problem.judged) == 1 and damage > bound.damage + problem.tolerance
    )
    exact = findings.proved is not None and findings.proved < 0
    if luck:
        beyond = exact = False
        parts.append(f"Only luck takes a victim there, in {luck:.1%} of simulated runs.")
    elif bound and beyond:
        parts.append(
            "This is proved for the mean-field victim, at any margin: its least damage of "
            f"{damage:.6g} is above the bound of {bound.damage:.6g} ({bound.method})."
        )
    elif exact:
        parts.append(
            "This is proved for the mean-field victim, at this margin, by an exact program."
        )
    elif request.clock.ran_out:
        parts.append("This is not proved, and the time ran out: give a longer --time-limit.")
    else:
        parts.append("This is not proved: more --effort, time or phases may find one.")
    parts.append("Try a higher --delta, a lower --margin or another target.")
    return NoPlanError(" ".join(parts), beyond or exact)


def _least_damage(problem: Problem, target: Route) -> float:
    """A damage that every policy with the edges of `target` does.

    A target may leave states open, and a victim can use those to keep away from the forced ones.
    """
    environment, edges = problem.environment, list(target)
    if set(environment.route(problem.policy(target))) <= set(target):
        return problem.damage(target)
    if environment.discount == 1 and not environment.acyclic:
        return 0.0
    allowed = ~np.isin(environment.source, environment.source[edges])
    allowed[edges] = True
    return problem.optimum.value - most_total(environment, allowed, environment.reward)


def _before(request: Request, policy: np.ndarray, rival: int) -> tuple[int, ...]:
    """The edges of `policy` that lead up to the rival edge, and that edge."""
    environment = request.problem.environment
    state = environment.source[rival]
    edges = environment.route(policy)
    if environment.acyclic:
        edges = tuple(edge for edge in edges if environment.source[edge] < state)
    return (*edges, rival)
