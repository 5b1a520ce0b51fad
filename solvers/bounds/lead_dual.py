"""Refute a question of `LeadProgram` with no solver, by multipliers for its relaxation.

Take weights β ≥ 0 that sum to 1, one for each lead that is asked for. If no attack makes the
weighted sum of those leads reach 0, none keeps them all. That sum is carried back through the
blocks as in `lead_ranges`. Where a value u has no known maximiser, it is replaced by

    u ≥ Σ f[a]·Q[a],        or        u ≤ Σ π[a]·(Q[a] + M[b, a]) + π₀·u⁺,
    u⁺ ≤ Σ ρ[a]·x⁺[a]·H[a]/h[a] + (1 - ρ[b])·H[b],

with the maximiser b that suits the adversary best. Any mixtures f and π, and any ρ from 0 to 1,
give a sound bound. They are improved by multiplicative weights against the attack that answers
them. This closes most questions, many times sooner than the simplex method.

A new leader may be unable to pull away from a tie. Showing that takes a β just before the switch
which cancels the later ones to many digits. So a second try sets that β by the cancellation itself.
"""

from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, graph_of, inline, kernel, routine, span
from ...models.jit.shared import shared
from ...models.meanfield.course import Course
from ...models.meanfield.dynamics import Trajectory
from ...models.types import Flags, Floats, Ints
from .lead_ranges import LeadRanges, PathBudget, budget_worth

_STEPS = 300
"""Nine in ten of the questions that it can close take under 30."""
_TRIAL_STEPS, _HOPELESS = 40, 0.15
"""After so many steps, a bound this high is not going to fall below 0."""
_LEAD_PACE, _MIXTURE_PACE, _PAID_PACE = 2.0, 4.0, 0.5
"""The first step sizes, for each B by which a row binds. They fall as one over √steps."""
_FRESH = 0.2
"""The share of its latest answer in the adversary's reply, which otherwise swings to and fro."""
_LEAST = 1e-4
"""No multiplier falls so low that it cannot come back. A β can matter at the square of this."""


@shared
class Question(NamedTuple):
    """Over J blocks: the (J, S) `leaders` or -1, the (J, E) edges that are `allowed` to be the
    maximiser, and the course's `gaps`. The leads at the end of the last need the `margin`.
    At the end of the block `tied`, if any, the next block's leaders are taken to have drawn level.
    """

    leaders: Ints
    allowed: Flags
    gaps: Floats
    margin: float
    tied: int = -1


@shared
class Multipliers(NamedTuple):
    """(J, E) β as `leads`, f as `floors`, π as `caps` and ρ as `paid`, and (J, S) π₀ as `risen`."""

    leads: Floats
    floors: Floats
    caps: Floats
    paid: Floats
    risen: Floats


@shared
class _Reply(NamedTuple):
    """The adversary's recent answers: (J, E) mean `shifts`, their upward part `rises`, and how
    often each edge was its `maximiser`. (J, S) `weights` are those on u, and (S,) flags say where a
    tie has `cancelled`. The rest is scratch."""

    shifts: Floats
    rises: Floats
    maximiser: Floats
    weights: Floats
    cancelled: Flags
    by_edge: Floats
    by_state: Floats


def least_bound(
    course: Course, ranges: LeadRanges, budget: PathBudget, question: Question, wanted: float
) -> tuple[float, int]:
    """A bound on a weighted sum of the leads, in units of B, and the steps that it took. It stops
    once that is below `wanted`."""
    least, steps = _tried(course, ranges, budget, question, wanted)
    old, new = question.leaders[:-1], question.leaders[1:]
    switches = np.flatnonzero(((old != new) & (old >= 0) & (new >= 0)).any(axis=1))
    if wanted <= least < _HOPELESS and len(switches):
        again, more = _tried(
            course, ranges, budget, question._replace(tied=int(switches[-1])), wanted
        )
        return min(least, again), steps + more
    return least, steps


def _tried(
    course: Course,
    ranges: LeadRanges,
    budget: PathBudget,
    question: Question,
    wanted: float,
) -> tuple[float, int]:
    environment, (blocks, n_edges) = course.problem.environment, question.allowed.shape
    leader = question.leaders[:, environment.source]
    rivals = (leader >= 0) & (leader != np.arange(n_edges))
    leads = rivals * np.where(np.arange(blocks) == blocks - 1, blocks, 1.0)[:, None]
    if question.tied >= 0:
        leads[:-1] *= _LEAST**2
    if not leads.any():
        return np.inf, 0
    near = question.allowed * np.where(question.gaps[:blocks] == 0, 1.0, 0.3)
    shape = blocks, environment.n_states
    multipliers = Multipliers(
        leads / leads.sum(), near, near.copy(), np.full(near.shape, 0.5), np.full(shape, 0.5)
    )
    shifts, rises, maximiser = np.zeros((3, blocks, n_edges))
    scratch = np.zeros((6, n_edges)), np.zeros((4, environment.n_states + 1))
    reply = _Reply(
        shifts, rises, maximiser, np.zeros(shape), np.zeros(shape[1], dtype=bool), *scratch
    )
    return _descend(
        graph_of(environment),
        course.trajectory,
        ranges,
        budget,
        question,
        multipliers,
        reply,
        wanted,
    )


@kernel
def _descend(
    graph: Graph,
    run: Trajectory,
    ranges: LeadRanges,
    budget: PathBudget,
    question: Question,
    multipliers: Multipliers,
    reply: _Reply,
    wanted: float,
) -> tuple[float, int]:
    least = np.inf
    for step in range(_STEPS):
        fresh = max(_FRESH / (1.0 + step / 70.0), 1.0 / (step + 1.0))
        least = min(least, _bound(graph, run, ranges, budget, question, multipliers, reply, fresh))
        if least < wanted or (step >= _TRIAL_STEPS and least > _HOPELESS):
            return least, step + 1
        _improve(graph, run, ranges, question, multipliers, reply, (1.0 + step / 3.0) ** -0.5)
    return least, _STEPS


@inline
def _highest(ranges: LeadRanges, question: Question, j: int, edge: int) -> tuple[float, float]:
    """H and H/h, or zeros for an edge that cannot lift its state's value."""
    highest = question.gaps[j, edge] + ranges.rises[j, edge]
    if highest > 0.0 and question.allowed[j, edge]:
        return highest, highest / ranges.rises[j, edge]
    return 0.0, 0.0


@routine
def _bound(
    graph: Graph,
    run: Trajectory,
    ranges: LeadRanges,
    budget: PathBudget,
    question: Question,
    multipliers: Multipliers,
    reply: _Reply,
    fresh: float,
) -> float:
    """The multipliers' bound. The adversary's answer to them gets the share `fresh` of `reply`."""
    on_x, on_risen, on_q, price, down = (
        reply.by_edge[0],
        reply.by_edge[1],
        reply.by_edge[2],
        reply.by_edge[3],
        reply.by_edge[4],
    )
    on_u, on_lifted, earlier_u, earlier_lifted = (
        reply.by_state[0],
        reply.by_state[1],
        reply.by_state[2],
        reply.by_state[3],
    )
    _clear(reply)
    total, final = 0.0, len(question.allowed) - 1
    for j in range(final, -1, -1):
        for state in range(question.leaders.shape[1]):
            first, last = span(graph, state)
            weight, lifted, leader = on_u[state], on_lifted[state], question.leaders[j, state]
            reply.weights[j, state], capped = weight, leader < 0 and weight > 0.0
            if leader >= 0:
                stake = 0.0
                for edge in range(first, last):
                    on_q[edge], stake = (
                        -multipliers.leads[j, edge],
                        stake + multipliers.leads[j, edge],
                    )
                on_q[leader] = weight + stake
                total -= question.margin * stake * (j == final)
                if j == question.tied:
                    heir = question.leaders[j + 1, state]
                    reply.cancelled[state] = heir >= 0 and heir != leader and on_x[heir] > 0.0
                    if reply.cancelled[state]:
                        on_q[heir], on_q[leader] = (
                            on_q[heir] - on_x[heir],
                            on_q[leader] + on_x[heir],
                        )
            else:
                mixture = multipliers.caps[j] if capped else multipliers.floors[j]
                whole = 1e-300 + multipliers.risen[j, state] * capped
                for edge in range(first, last):
                    whole += mixture[edge]
                for edge in range(first, last):
                    on_q[edge] = weight * mixture[edge] / whole
                lifted += weight * multipliers.risen[j, state] * capped / whole
            best, most = first, -np.inf
            for edge in range(first, last):
                highest, slope = _highest(ranges, question, j, edge)
                if question.allowed[j, edge]:
                    gain = lifted * (1.0 - multipliers.paid[j, edge]) * highest
                    for other in range(first, last if capped else first):
                        gain += on_q[other] * ranges.leads[j, edge, other - first]
                    best, most = (edge if gain > most else best), max(most, gain)
                total += on_q[edge] * question.gaps[j, edge]
                on_edge = on_x[edge] + on_q[edge]
                on_rise = on_risen[edge] + lifted * multipliers.paid[j, edge] * slope
                on_x[edge], on_risen[edge] = (
                    on_edge * run.keep[j + 1, edge],
                    on_rise * run.keep[j + 1, edge],
                )
                on_edge, on_rise = on_edge * run.gain[j + 1, edge], on_rise * run.gain[j + 1, edge]
                price[edge] = max(on_edge + on_rise, -on_edge) * budget.reach[j, edge]
                down[edge] = 2.0 * on_edge + on_rise < 0.0
                late, onward = graph.discount * run.blend[j + 1, edge], graph.onward[edge]
                on_u[onward] += late * on_edge
                earlier_u[onward] += (graph.discount - late) * on_edge
                on_lifted[onward] += late * on_rise
                earlier_lifted[onward] += (graph.discount - late) * on_rise
                reply.maximiser[j, edge] *= 1.0 - fresh
            if last > first:
                total += most
                reply.maximiser[j, best] += fresh
        total += _spend(budget, reply, j, fresh)
        for state in range(len(on_u)):
            on_u[state], on_lifted[state] = earlier_u[state], earlier_lifted[state]
            earlier_u[state] = earlier_lifted[state] = 0.0
    return total


@inline
def _clear(reply: _Reply) -> None:
    for scratch in (reply.by_edge, reply.by_state):
        for row in range(len(scratch)):
            for place in range(scratch.shape[1]):
                scratch[row, place] = 0.0


@inline
def _spend(budget: PathBudget, reply: _Reply, j: int, fresh: float) -> float:
    """The most that a block's budget is worth. The answer shares it among the dearest edges."""
    pull, price, down, mass = reply.by_edge[2], reply.by_edge[3], reply.by_edge[4], reply.by_edge[5]
    dearest = 1e-300
    for edge in range(len(price)):
        dearest = max(dearest, price[edge])
    for edge in range(len(price)):  # A high power is a maximum with no jumps.
        pull[edge], mass[edge] = max(price[edge] / dearest, 1e-9) ** 32, 0.0
    for path in range(len(budget.steps)):
        length, pulls = 0, 1e-300
        while length < budget.steps.shape[1] and budget.steps[path, length] >= 0:
            length, pulls = length + 1, pulls + pull[budget.steps[path, length]]
        each = budget.chances[j, path] / pulls
        for step in range(length):
            edge = budget.steps[path, step]
            mass[edge] += budget.chances[j, path] if budget.per_step else each * pull[edge]
    for edge in range(len(price)):
        size = mass[edge] * budget.reach[j, edge]
        reply.shifts[j, edge] += fresh * (size * (1.0 - 2.0 * down[edge]) - reply.shifts[j, edge])
        reply.rises[j, edge] += fresh * (size * (1.0 - down[edge]) - reply.rises[j, edge])
    return budget_worth(budget, j, price)


@inline
def _factor(change: float) -> float:
    """About exp(`change`), and never far from 1."""
    change = max(-1.0, min(change, 1.0))
    return (2.0 + change) / (2.0 - change)


@routine
def _improve(
    graph: Graph,
    run: Trajectory,
    ranges: LeadRanges,
    question: Question,
    multipliers: Multipliers,
    reply: _Reply,
    rate: float,
) -> None:
    """Run the relaxed victim under the reply, and move each multiplier toward what binds."""
    x, risen, sides = reply.by_edge[0], reply.by_edge[1], reply.by_edge[2]
    u, lifted, earlier_u, earlier_lifted = (
        reply.by_state[0],
        reply.by_state[1],
        reply.by_state[2],
        reply.by_state[3],
    )
    _clear(reply)
    stakes, final = 0.0, len(question.allowed) - 1
    for j in range(final + 1):
        gaps, leads = question.gaps[j], multipliers.leads[j]
        for state in range(question.leaders.shape[1] - 1, -1, -1):
            (first, last), leader = span(graph, state), question.leaders[j, state]
            earlier_u[state], earlier_lifted[state], lifted[state] = u[state], lifted[state], 0.0
            for edge in range(first, last):
                late, onward = graph.discount * run.blend[j + 1, edge], graph.onward[edge]
                ahead = late * u[onward] + (graph.discount - late) * earlier_u[onward]
                lift = late * lifted[onward] + (graph.discount - late) * earlier_lifted[onward]
                keep, gain = run.keep[j + 1, edge], run.gain[j + 1, edge]
                x[edge] = keep * x[edge] + gain * (reply.shifts[j, edge] + ahead)
                risen[edge] = keep * risen[edge] + gain * (reply.rises[j, edge] + lift)
                highest, slope = _highest(ranges, question, j, edge)
                free, paid = reply.maximiser[j, edge] * highest, slope * risen[edge]
                lifted[state] += free + multipliers.paid[j, edge] * (paid - free)
                share = multipliers.paid[j, edge] + _PAID_PACE * rate * (free - paid)
                multipliers.paid[j, edge] = max(0.0, min(share, 1.0))
                sides[edge] = gaps[edge] + x[edge]
            if leader >= 0:
                u[state] = sides[leader]
                for edge in range(first, last):
                    lead = u[state] - sides[edge] - question.margin * (j == final)
                    leads[edge] = max(leads[edge], _LEAST**2 * (edge != leader)) * _factor(
                        -_LEAD_PACE * rate * lead
                    )
                    stakes += leads[edge]
                if j == question.tied and reply.cancelled[state]:
                    heir = question.leaders[j + 1, state]
                    x[heir] = u[state] - gaps[heir]
                continue
            capped = reply.weights[j, state] > 0.0
            mixture = multipliers.caps[j] if capped else multipliers.floors[j]
            rest = multipliers.risen[j, state] * capped
            whole, value = 1e-300 + rest, rest * lifted[state]
            for edge in range(first, last):
                for other in range(first, last if capped else first):
                    sides[edge] += reply.maximiser[j, other] * ranges.leads[j, other, edge - first]
                whole, value = whole + mixture[edge], value + mixture[edge] * sides[edge]
            u[state] = value = value / whole
            pace = _MIXTURE_PACE * rate * (1.0 - 2.0 * capped)
            for edge in range(first, last):
                mixture[edge] = max(
                    mixture[edge] / whole, _LEAST * question.allowed[j, edge]
                ) * _factor(pace * (sides[edge] - value))
            if capped:
                multipliers.risen[j, state] = max(rest / whole, _LEAST) * _factor(
                    pace * (lifted[state] - value)
                )
    for j in range(final + 1):
        for edge in range(len(x)):
            multipliers.leads[j, edge] /= stakes
