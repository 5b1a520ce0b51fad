"""The mean-field learner: every count is replaced by its expectation.

Over a block with `n` visits before it and `dn` in it, an edge's estimate becomes
`keep · estimate + gain · sample`. With step size 1/visits the estimate is the sum of its samples
over max(1, visits), so an edge that is not yet visited keeps its 0. With a constant α,
`keep = (1 - α)^dn`. The sample is r + c for `average`, and r + c + γ·P·V for `q-learning`, where V
is a blend of the values before and after the block. A block of one episode uses those before it.

The kernels also take packed arrays (see `packing`), and then each row stands for several blocks.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..compiled import Graph, ahead, brief_kernel, inline, plain, routine, send, span
from ..environment import Environment
from ..jit.shared import shared
from ..jit.vectors import anywhere, following, previous, scan, scan_back, where
from ..learners.base import Update
from ..types import Floats, Indices
from .packing import Packed, Pairs, zero_vectors


@shared
class Trajectory(NamedTuple):
    """A run over J blocks. Row j holds the state before block j, and row J the final one.

    `estimate` is the mean reward for `average`, and equals `q` otherwise. `keep`, `gain` and
    `blend` in row j + 1 describe block j. `value` and `best` have S + 1 columns, the others E.
    """

    visits: Floats
    estimate: Floats
    q: Floats
    keep: Floats
    gain: Floats
    blend: Floats
    value: Floats
    best: Indices | Packed


def new_trajectory(environment: Environment, blocks: int) -> Trajectory:
    count, estimate, q, keep, gain, blend = np.zeros((6, blocks + 1, environment.n_edges))
    value = np.zeros((blocks + 1, environment.n_states + 1))
    best = np.full(value.shape, environment.first_edge, dtype=np.uint32)
    return Trajectory(count, estimate, q, keep, gain, blend, value, best)


def packed_trajectory(environment: Environment, update: Update, rows: int) -> Trajectory:
    """Its `best` edges are floats too. Equal arrays are one, to stay in the processor's cache."""
    count, estimate, q, *response = zero_vectors((6, rows + 1, environment.n_edges))
    by_state = zero_vectors((2, rows + 1, environment.n_states + 1))
    return Trajectory(count, estimate, q if update.averages else estimate, *response, *by_state)


@shared
class Adjoint(NamedTuple):
    """A goal's derivatives by a `Trajectory`'s arrays, and by one visit's shift in each block."""

    q: Floats
    estimate: Floats
    value: Floats
    price: Floats
    sent: Floats
    """What each edge has passed on to the values of its next states so far."""


def new_adjoint(
    environment: Environment, rows: int, zeros: Callable[[tuple[int, ...]], Floats] = np.zeros
) -> Adjoint:
    q, estimate, price, sent = zeros((4, rows + 1, environment.n_edges))
    return Adjoint(q, estimate, zeros((rows + 1, environment.n_states + 1)), price, sent)


@inline
def _response(
    forgetting: float, before: float, after: float, visits: float, episodes: float
) -> tuple[float, float, float]:
    """(keep, gain, blend) for a block whose `visits` take the count from `before` to `after`.
    `forgetting` is -ln(1 - α), or 0 for 1/visits."""
    if forgetting == 0.0:
        step = 1.0 / max(after, 1.0)
        keep, gain, late = max(before, 1.0) * step, visits * step, 0.5
    else:
        fading = forgetting * visits
        keep = math.exp(-fading)
        gain = 1.0 - keep
        late = where(fading > 1e-4, 1 / gain - 1 / fading, 0.5)
    return keep, gain, late * max(0.0, 1.0 - 1.0 / episodes)


@routine
def advance(
    graph: Graph,
    update: Update,
    visits: Floats,
    shifts: Floats,
    episodes: float,
    trajectory: Trajectory,
    old: int,
    new: int,
) -> int:
    """Fill row `new` from row `old`, after `episodes` with (E,) `visits` and mean `shifts`.

    Return the number of sweeps that it took.
    """
    values, before = trajectory.value[new], trajectory.value[old]
    keep, gain, blend = trajectory.keep[new], trajectory.gain[new], trajectory.blend[new]
    forgetting = -math.log1p(-min(update.alpha, 1 - 1e-12)) if update.alpha else 0.0
    for edge in range(len(visits)):
        fresh, known = visits[edge] * episodes, trajectory.visits[old, edge]
        count = trajectory.visits[new, edge] = scan(1.0, fresh, known)
        keep[edge], gain[edge], blend[edge] = _response(
            forgetting, previous(count, known), count, fresh, episodes
        )
    for state in range(0 if graph.acyclic else len(values)):
        values[state] = before[state]
    for sweep in range(graph.sweeps):
        change = size = 0.0
        for state in range(len(values) - 2, -1, -1):
            first, last = span(graph, state)
            top, best = -math.inf, first
            for edge in range(first, last):
                after = ahead(graph, edge, values)
                sample = graph.reward[edge] + shifts[edge]
                if not update.averages:
                    earlier = previous(after, ahead(graph, edge, before))
                    sample += blend[edge] * after + (1 - blend[edge]) * earlier
                estimate = scan(keep[edge], gain[edge] * sample, trajectory.estimate[old, edge])
                q = estimate + after if update.averages else estimate
                trajectory.estimate[new, edge], trajectory.q[new, edge] = estimate, q
                best = where(q > top, edge, best)
                top = max(top, q)
            if last > first:
                change, size = max(change, abs(top - values[state])), max(size, abs(top))
                values[state], trajectory.best[new, state] = top, best
        if not anywhere(change > 1e-12 * size):
            return sweep + 1
    return graph.sweeps


@inline
def run_blocks(
    graph: Graph,
    update: Update,
    visits: Floats,
    shifts: Floats,
    lengths: Floats,
    trajectory: Trajectory,
    first: int,
) -> None:
    """Run from row `first` to the end, through blocks with (J, E) `visits` and `shifts`."""
    for j in range(first, len(lengths)):
        advance(graph, update, visits[j], shifts[j], lengths[j], trajectory, j, j + 1)


@brief_kernel
def forecast(
    graph: Graph,
    update: Update,
    visits: Floats,
    shifts: Floats,
    lengths: Floats,
    trajectory: Trajectory,
) -> None:
    """`run_blocks` from the start."""
    run_blocks(graph, update, visits, shifts, lengths, trajectory, 0)


@inline
def clear(adjoint: Adjoint, first: int) -> None:
    """Zero `adjoint` from row `first` on."""
    for j in range(first, len(adjoint.q)):
        for edge in range(adjoint.q.shape[1]):
            adjoint.q[j, edge] = 0.0
        for state in range(adjoint.value.shape[1]):
            adjoint.value[j, state] = 0.0


@inline
def gap_of(pairs: Pairs, pair: int, trajectory: Trajectory) -> float:
    """A pair's leads, at the ends of its row's blocks."""
    q = trajectory.q[pairs.row[pair] + 1]
    return float(q[pairs.leader[pair]] - q[pairs.rival[pair]])


@inline
def press(pairs: Pairs, pair: int, force: float, adjoint: Adjoint) -> None:
    """Add the goal's derivative by a pair's leads."""
    on_q = adjoint.q[pairs.row[pair] + 1]
    on_q[pairs.leader[pair]] += force
    on_q[pairs.rival[pair]] -= force


@inline
def _share_value(
    graph: Graph, trajectory: Trajectory, adjoint: Adjoint, j: int, state: int, blur: float
) -> None:
    first, last = span(graph, state)
    total, shares = 0.0, adjoint.price[j - 1]  # Free until these edges are priced.
    for edge in range(first, last):
        behind = (trajectory.value[j, state] - trajectory.q[j, edge]) / blur
        shares[edge] = where(behind < 7.0, math.exp(-behind), 0.0)
        total += shares[edge]
    for edge in range(first, last):
        adjoint.q[j, edge] += adjoint.value[j, state] * shares[edge] / total
    adjoint.value[j, state] = 0.0


@routine
def backpropagate(
    graph: Graph,
    update: Update,
    visits: Floats,
    lengths: Floats,
    trajectory: Trajectory,
    adjoint: Adjoint,
    first: int,
    blur: float,
) -> None:
    """Carry the derivatives in `adjoint.q` back through `run_blocks` of an acyclic environment.

    A `blur` above 0 is the temperature at which a state's near-best edges share its derivative.
    """
    for j in range(len(lengths), first, -1):
        sweep_back(graph, update, visits, lengths, trajectory, adjoint, j, blur, True)


@inline
def sweep_back(
    graph: Graph,
    update: Update,
    visits: Floats,
    lengths: Floats,
    trajectory: Trajectory,
    adjoint: Adjoint,
    j: int,
    blur: float,
    once: bool,
) -> None:
    """Carry the derivatives back from row `j` to the row before, and price that block's shifts.

    Unless it is made only `once`, it passes on just what has changed since the last sweep, so that
    with loops repeated sweeps converge.
    """
    values, before = adjoint.value[j], adjoint.value[j - 1]
    for edge in range(len(graph.source)):
        state = graph.source[edge]
        if blur > 0.0 and anywhere(values[state] != 0.0):
            _share_value(graph, trajectory, adjoint, j, plain(state), blur)
        on_q = adjoint.q[j, edge] + where(trajectory.best[j, state] == edge, values[state], 0.0)
        carried = 0.0
        if j < len(lengths):
            carried = adjoint.estimate[j + 1, edge] * trajectory.keep[j + 1, edge]
        if once and not anywhere(abs(on_q) + abs(carried) > 0.0):  # Most edges touch no weak lead.
            adjoint.estimate[j, edge] = adjoint.price[j - 1, edge] = 0.0
            continue
        on_estimate = scan_back(following(trajectory.keep[j, edge], 1.0), on_q, carried)
        adjoint.estimate[j, edge] = on_estimate
        onward = on_q if update.averages else on_estimate * trajectory.gain[j, edge]
        if not once:
            onward, adjoint.sent[j, edge] = onward - adjoint.sent[j, edge], onward
        change = graph.discount * onward
        if update.averages:
            send(graph, edge, change, values)
        else:
            early = change * (1 - trajectory.blend[j, edge])
            send(graph, edge, change * trajectory.blend[j, edge] + following(early, 0.0), values)
            send(graph, edge, following(0.0, early), before)
        if update.alpha == 0.0:
            step = 1.0 / max(trajectory.visits[j, edge], 1.0)
        else:
            fresh = visits[j - 1, edge] * lengths[j - 1]
            step = where(fresh > 1e-6, trajectory.gain[j, edge] / fresh, update.alpha)
        adjoint.price[j - 1, edge] = on_estimate * step
