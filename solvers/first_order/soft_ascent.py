"""A soft form of the schedule LP, for environments with chance or loops.

The LP maximises the least lead, so one state that cannot be won spoils it, and a Gymnasium table
has many such states. Here each edge has a `stake` at each block's end, and the goal is

    Σ over blocks and edges of  stake · softmax(Q / temperature),

which gives up what is out of reach and spends the budget on the rest. The learner is that of
`dynamics`, for fixed visits, and the budget is the LP's flow: u is the mean budget left on
reaching a state, and a visit spends the share x of it. Each step prices the edges by the goal's
derivative and moves x toward spending wherever that is worth more than waiting.

Loops make Q, u and the derivatives fixed points. Each step gives them a few Gauss-Seidel sweeps,
starting from the last step's. This is a local method: it gives plans, never proofs.
"""

import math
from typing import NamedTuple

import numpy as np

from ...models.clock import Clock
from ...models.compiled import Graph, ahead, graph_of, inline, kernel, plain, send, span
from ...models.errors import OutOfTime
from ...models.learners.base import Update
from ...models.loops import transition_matrix
from ...models.meanfield.dynamics import (
    Adjoint,
    Trajectory,
    new_adjoint,
    new_trajectory,
    run_blocks,
    sweep_back,
)
from ...models.problem import Problem
from ...models.types import Floats
from .rationing import Rations, ration, rations_of, take_charges

STEPS = 24
_SWEEPS = 3
_SETTLING = 12
"""Steps at the outset in which the fixed points settle and the shares stay."""


class Visitation(NamedTuple):
    """J blocks of (J,) `lengths`, with (J, E) `visits` per episode, and a (J, E) `correction`
    that is added to the forecast Q at their ends."""

    lengths: Floats
    visits: Floats
    correction: Floats


class _Work(NamedTuple):
    """Arrays of one row for each block. Those over states have a column for the end."""

    strength: Floats
    per_step: bool
    stake: Floats
    shares: Floats
    shifts: Floats
    arriving: Floats
    unspent: Floats
    passed: Floats
    waiting: Floats
    adjoint: Adjoint
    rations: Rations
    trajectory: Trajectory


def soft_ascend(
    problem: Problem,
    visitation: Visitation,
    stake: Floats,
    shares: Floats,
    temperatures: tuple[float, float],
    inertia: float,
    clock: Clock,
    haste: float = 0.0,
) -> Floats:
    """Improve the (J, E) `shares` of the remaining budget, cooling between two `temperatures`.

    The shares given count as `inertia` steps already taken. Those that would pass a limit on the
    run are scaled down to last. With a `haste` of up to 1 they are scaled less, and run dry early.
    """
    work = _run(problem, visitation, stake, shares, STEPS, temperatures, inertia, clock)
    share = problem.budget.affordable(visitation.lengths @ (visitation.visits * abs(work.shifts)))
    return share ** (1 - haste) * np.where(np.abs(work.shares) < 0.01, 0.0, work.shares)


def foreseen(problem: Problem, visitation: Visitation, shares: Floats, clock: Clock) -> Floats:
    """(J, E) the Q at each block's end that the ascent expects of `shares`, uncorrected."""
    return _run(
        problem, visitation, np.zeros_like(shares), shares, 0, (1.0, 1.0), 0.0, clock
    ).trajectory.q[1:]


def _run(
    problem: Problem,
    visitation: Visitation,
    stake: Floats,
    shares: Floats,
    steps: int,
    temperatures: tuple[float, float],
    inertia: float,
    clock: Clock,
) -> _Work:
    environment, scenario, blocks = problem.environment, problem.scenario, len(shares)
    arriving, waiting = np.zeros((2, blocks, environment.n_states + 1))
    # What the step limit cuts off arrives in a state and never leaves it.
    arriving[:, :-1] = environment.start + visitation.visits @ transition_matrix(environment)
    arriving = np.maximum(arriving, 1e-300)
    work = _Work(
        problem.corruptible * scenario.strength,
        problem.budget.per_step,
        stake,
        shares.copy(),
        np.zeros_like(shares),
        arriving,
        arriving.copy(),
        visitation.visits.copy(),
        waiting,
        new_adjoint(environment, blocks),
        rations_of(problem.budget),
        new_trajectory(environment, blocks),
    )
    # Told that there is no loop, a forecast makes one sweep from the values that it finds.
    graph = graph_of(environment)._replace(acyclic=True, sweeps=1)
    sweeps, settling = (1, 1) if environment.acyclic else (_SWEEPS, _SETTLING)
    rates = np.append(np.zeros(settling), 2 / (np.arange(steps) + inertia + 1))
    heat = np.append(np.full(settling, temperatures[0]), np.geomspace(*temperatures, steps // 2))
    heat = np.append(heat, np.full(len(rates) - len(heat), temperatures[1]))
    for step in range(len(rates)):
        if clock.overdue:
            raise OutOfTime
        _step(graph, scenario.update, visitation, work, rates[step], heat[step], sweeps)
    return work


@kernel
def _step(
    graph: Graph,
    update: Update,
    visitation: Visitation,
    work: _Work,
    rate: float,
    temperature: float,
    sweeps: int,
) -> None:
    visits, lengths, trajectory = visitation.visits, visitation.lengths, work.trajectory
    for _ in range(sweeps):
        for block in range(len(lengths)):
            _flow(graph, visitation, work, block)
        run_blocks(graph, update, visits, work.shifts, lengths, trajectory, plain(0))
    for block in range(len(lengths) - 1 if rate > 0.0 else -1, -1, -1):
        _seed_adjoint(graph, visitation, work, block, temperature)
        for _ in range(sweeps):
            sweep_back(
                graph, update, visits, lengths, trajectory, work.adjoint, block + 1, 0.0, False
            )
    if rate > 0.0 and len(work.rations.caps):
        ration(work.rations, visits, lengths, work.shifts, work.adjoint.price)
        take_charges(work.rations, work.adjoint.price)
    for block in range(len(lengths) if rate > 0.0 else 0):
        for sweep in range(sweeps):
            _respond(graph, visitation, work, block, rate * (sweep == sweeps - 1))


@inline
def _flow(graph: Graph, visitation: Visitation, work: _Work, block: int) -> None:
    """Pass the unspent budget on, and set the mean shift per visit."""
    for edge in range(len(graph.source)):
        state, share = graph.source[edge], work.shares[block, edge]
        left = work.unspent[block, state] / work.arriving[block, state]
        work.shifts[block, edge] = work.strength[edge] * share * left
        if not work.per_step:
            passed = visitation.visits[block, edge] * left * (1.0 - abs(share))
            send(graph, edge, passed - work.passed[block, edge], work.unspent[block])
            work.passed[block, edge] = passed


@inline
def _seed_adjoint(
    graph: Graph, visitation: Visitation, work: _Work, block: int, temperature: float
) -> None:
    """Set the goal's derivative by each Q at the block's end, times the temperature."""
    q, correction = work.trajectory.q[block + 1], visitation.correction[block]
    stake, on_q = work.stake[block], work.adjoint.q[block + 1]
    for state in range(len(graph.first_edge) - 1):
        first, last = span(graph, state)
        top, total, mean = -math.inf, 0.0, 0.0
        for edge in range(first, last):
            top = max(top, q[edge] + correction[edge])
        for edge in range(first, last):
            on_q[edge] = math.exp(max((q[edge] + correction[edge] - top) / temperature, -200.0))
            total, mean = total + on_q[edge], mean + on_q[edge] * stake[edge]
        for edge in range(first, last):
            on_q[edge] *= (stake[edge] - mean / total) / total


@inline
def _respond(graph: Graph, visitation: Visitation, work: _Work, block: int, rate: float) -> None:
    """Value the budget that is kept, and move the shares by `rate` toward the better choice."""
    waiting = work.waiting[block]
    for state in range(len(graph.first_edge) - 2, -1, -1):
        worth = 0.0
        for edge in range(*span(graph, state)):
            visits, share = visitation.visits[block, edge], work.shares[block, edge]
            price = work.adjoint.price[block, edge] * (work.strength[edge] > 0.0)
            later = 0.0 if work.per_step else ahead(graph, edge, waiting) / graph.discount
            wanted = math.copysign(1.0, price) if abs(price) > max(later, 0.0) else 0.0
            work.shares[block, edge] = share + rate * (wanted - share)
            worth += visits * (share * price + (1.0 - abs(share)) * later)
        waiting[state] = worth / work.arriving[block, state]
