"""The compiled steps of `ascent`. They work on packed arrays, a row of blocks at a time."""

import math
from typing import NamedTuple

from ...models.compiled import Graph, ahead, inline, kernel, plain, send
from ...models.jit.shared import shared
from ...models.jit.vectors import anywhere, following, lowest, previous, scan_back, summed, where
from ...models.learners.base import Update
from ...models.meanfield.dynamics import (
    Adjoint,
    Trajectory,
    backpropagate,
    clear,
    gap_of,
    press,
    run_blocks,
)
from ...models.meanfield.packing import Packed, Pairs
from ...models.types import Floats, Ints
from .rationing import Rations, ration, take_charges

PATHS, FLOW, STEPS, LISTS = range(4)
_STRONGEST = 4.0
"""The most force on a lead near a switch, where all other leads together have 1."""


@shared
class AscentTask(NamedTuple):
    """A grid as arrays. The budget's `form` decides the shape of `chances` and of the spending:
    (W, 1, K) and (W, K, depth) for paths, and (W, 2, E) for each stream of a flow.

    An entry of a pair that is no lead has an infinite `weight`.
    """

    form: int
    visits: Packed
    phase: Packed
    stalls: bool
    strength: Floats
    steps: Ints
    chances: Packed
    shares: Packed
    start: Floats
    pairs: Pairs
    weight: Packed
    offset: Packed
    shortest: float
    shortest_last: float


@shared
class AscentState(NamedTuple):
    lengths: Packed
    shifts: Packed
    spending: Packed
    portion: Packed
    trajectory: Trajectory
    adjoint: Adjoint
    gaps: Packed
    forces: Packed
    multipliers: Packed
    by_state: Packed
    by_edge: Packed
    by_phase: Floats
    drift: Packed
    power: Packed
    rations: Rations


@kernel
def climb(
    graph: Graph,
    update: Update,
    task: AscentTask,
    state: AscentState,
    steps: int,
    unit: float,
    softness: float,
    stretch: bool,
    begin: int,
    end: int,
) -> tuple[float, float]:
    """Take steps `begin` to `end - 1`. Step number `steps` only measures."""
    first, score = plain(0), 0.0
    for step in range(begin, end):
        rate, left = 1.5 / (step + 3.0), 1.0 - step / steps
        heat = 0.12 * left**2
        if task.form == LISTS:
            heat = max(0.12 * left, 8.0 * rate) + 12.0 * rate * task.stalls
        run_blocks(graph, update, task.visits, state.shifts, state.lengths, state.trajectory, first)
        score = _soft_minimum(task, state, unit * (softness + heat))
        if step < steps:
            # A hard maximum would price only one of a large graph's many near-best rivals.
            blur = 0.0 if task.form == PATHS else 0.5 * unit * (softness + heat)
            trajectory, adjoint = state.trajectory, state.adjoint
            backpropagate(
                graph, update, task.visits, state.lengths, trajectory, adjoint, first, blur
            )
            if stretch and step >= 8:
                _stretch(update, task, state, 12.0 * left / steps, unit)
            if len(state.rations.caps):
                ration(state.rations, task.visits, state.lengths, state.shifts, adjoint.price)
                if task.form == LISTS:
                    take_charges(state.rations, adjoint.price)
            for row in range(0 if task.form == LISTS else len(state.lengths)):
                _respond(graph, task, state, row, rate, 0.3 * left)
    margin, spare = _least_full(task, state), 0.0
    for pair in range(len(state.gaps)):
        needed = task.weight[pair] * min(margin, 0.0) + task.offset[pair]
        spare = min(spare, where(task.weight[pair] < 1.0, state.gaps[pair] - needed, 0.0))
    shortfall = -lowest(spare)
    # A switch that is mistimed by more than the ascent's own error voids whatever the margin is.
    voided = min(max(shortfall / unit - 0.012, 0.0) / 0.03, 1.0)
    loss = shortfall + voided * max(min(margin, 1e7 * unit), 0.0)
    return min(margin, 1e7 * unit) - loss, min(score, 1e7 * unit) - loss


@inline
def _least_full(task: AscentTask, state: AscentState) -> float:
    """The least of the leads that need the full margin."""
    least = 1e300
    for pair in range(len(state.gaps)):
        least = min(least, where(task.weight[pair] == 1.0, state.gaps[pair], 1e300))
    return lowest(least)


@inline
def _soft_minimum(task: AscentTask, state: AscentState, temperature: float) -> float:
    """Put the soft minimum's derivative by each lead into `adjoint`, and return that minimum."""
    for pair in range(len(state.gaps)):
        state.gaps[pair] = gap_of(task.pairs, pair, state.trajectory)
    least, forces, sharpness = _least_full(task, state), 0.0, 1.0 / temperature
    for pair in range(len(state.gaps)):
        excess = (state.gaps[pair] - least) * sharpness
        near = (task.weight[pair] == 1.0) & (excess < 12.0)
        state.forces[pair] = where(near, math.exp(-excess), 0.0)
        forces += state.forces[pair]
    total = summed(forces) + 1e-300
    soft = least - temperature * math.log(total)
    clear(state.adjoint, 0)
    for pair in range(len(state.gaps)):
        force, switching = state.forces[pair] * (1.0 / total), task.weight[pair] < 1.0
        if anywhere(switching):
            needed = where(switching, task.weight[pair], 0.0) * soft + task.offset[pair]
            urge = math.exp(min((needed - state.gaps[pair]) * sharpness, 9.0))
            force = where(switching, min(state.multipliers[pair] * urge, _STRONGEST), force)
            # The method of multipliers makes a tie exact, where a penalty alone would bend it.
            state.multipliers[pair] = max(0.2, 0.95 * state.multipliers[pair] + 0.05 * force)
            if task.form == LISTS:  # Their steps are so coarse that a tie would swing for ever.
                state.multipliers[pair] = 0.08
        press(task.pairs, pair, force, state.adjoint)
    return soft


@inline
def _respond(
    graph: Graph, task: AscentTask, state: AscentState, row: int, rate: float, stride: float
) -> None:
    """Take a step of Adam on a row's spending, and project it back onto the budget."""
    price, mass = state.adjoint.price[row], state.by_edge
    drift, power = state.drift[row], state.power[row]
    for edge in range(len(price)):
        mass[edge], slope = 0.0, price[edge] * task.strength[edge]
        drift[edge] += 0.1 * (slope - drift[edge])
        power[edge] += max(0.02, rate) * (slope * slope - power[edge])
        price[edge] = drift[edge] + 0.1 * (slope - drift[edge])
    if task.form == PATHS:
        _slide(task, state, row, stride)
    else:
        for stream in range(2):
            if anywhere(task.shares[row, stream] > 0.0):
                _reshare(graph, task, state, row, stream, stride)
    for edge in range(len(mass)):
        visits = task.visits[row, edge]
        shift = task.strength[edge] * mass[edge] / visits
        state.shifts[row, edge] = where(visits > 0.0, shift, 0.0)


@inline
def _charge(task: AscentTask, state: AscentState, edge: int) -> float:
    """Each step shrinks a shift by this, but not past 0. As a slope it would swing the shifts that
    do not pay from side to side, and that alone would spend a small total."""
    return state.rations.charges[edge] * task.strength[edge]


@inline
def _slide(task: AscentTask, state: AscentState, row: int, stride: float) -> None:
    """With listed paths, each path's shifts move together within an L1 ball."""
    price, spending, power = state.adjoint.price[row], state.spending[row], state.power[row]
    for path in range(len(task.steps)):
        length, top, total = 0, 1e-200, 0.0
        while length < task.steps.shape[1] and task.steps[path, length] >= 0:
            top = max(top, power[task.steps[path, length]])
            length += 1
        scale = stride / math.sqrt(top)
        for step in range(length):
            edge = task.steps[path, step]
            moved = spending[path, step] + scale * price[edge]
            size = max(abs(moved) - scale * _charge(task, state, plain(edge)), 0.0)
            spending[path, step], total = math.copysign(size, moved), total + size
        cut, kept = 0.0, float(length)
        for _ in range(length):
            over = total - cut * kept > 1.0 + 1e-12
            if not anywhere(over):
                break
            cut, total, kept = where(over, (total - 1.0) / kept, cut), 0.0, 0.0
            for step in range(length):
                size = abs(spending[path, step])
                total, kept = total + where(size > cut, size, 0.0), kept + where(size > cut, 1, 0)
        for step in range(length):
            shift = spending[path, step]
            spending[path, step] = shift = math.copysign(max(abs(shift) - cut, 0.0), shift)
            state.by_edge[task.steps[path, step]] += shift * task.chances[row, 0, path]


@inline
def _reshare(
    graph: Graph, task: AscentTask, state: AscentState, row: int, stream: int, stride: float
) -> None:
    """Step by step, an edge's share of what is left grows if its price beats waiting."""
    price, chance = state.adjoint.price[row], task.chances[row, stream]
    share, waiting, unspent = state.portion[row, stream], state.by_state[0], state.by_state[1]
    shared = 1.0 if task.form == FLOW else 0.0
    for node in range(len(task.start)):
        waiting[node], unspent[node] = 0.0, task.start[node]
    for edge in range(len(price) - 1, -1, -1):
        later = ahead(graph, edge, waiting) * (shared / graph.discount)
        scale = stride / max(math.sqrt(state.power[row, edge]), later, 1e-100)
        moved = share[edge] + scale * price[edge]
        charge = _charge(task, state, edge)
        size = min(max(abs(moved) - scale * (later + charge), 0.0), 1.0)
        share[edge] = math.copysign(size, moved)
        worth = max(share[edge] * price[edge] - size * charge, 0.0) + (1.0 - size) * later
        waiting[graph.source[edge]] += chance[edge] * worth
    for edge in range(len(price)):
        arriving = unspent[graph.source[edge]] * chance[edge]
        state.spending[row, stream, edge] = arriving * share[edge]
        state.by_edge[edge] += task.shares[row, stream] * arriving * share[edge]
        send(graph, edge, arriving * (1.0 - shared * abs(share[edge])), unspent)


@inline
def _episode_worth(update: Update, task: AscentTask, state: AscentState, row: int) -> float:
    """The goal's derivative by the lengths of a row's blocks. `by_edge` carries that by each
    edge's count, from the rows after it."""
    trajectory, on_count, slope = state.trajectory, state.by_edge, 0.0
    for edge in range(len(on_count)):
        new, gain = trajectory.estimate[row + 1, edge], trajectory.gain[row + 1, edge]
        old = previous(new, trajectory.estimate[row, edge])
        pull, later = state.adjoint.estimate[row + 1, edge], 0.0
        if update.alpha == 0.0:
            pull /= max(trajectory.visits[row + 1, edge], 1.0)
            counted = scan_back(1.0, pull * (old - new), on_count[edge])
            on_count[edge], later = counted, following(counted, on_count[edge])
        else:
            pull *= update.alpha
        sample = (new - trajectory.keep[row + 1, edge] * old) / gain
        slope += where(gain > 1e-12, task.visits[row, edge] * (pull * (sample - new) + later), 0.0)
        slope -= task.visits[row, edge] * abs(state.shifts[row, edge]) * state.rations.charges[edge]
    return slope


@inline
def _stretch(
    update: Update, task: AscentTask, state: AscentState, rate: float, unit: float
) -> None:
    """Lengthen the phases in which one more episode helps more than in the average phase."""
    sizes, slopes = state.by_phase[0], state.by_phase[1]
    for edge in range(len(state.by_edge)):
        state.by_edge[edge] = 0.0
    for phase in range(len(sizes)):
        sizes[phase] = slopes[phase] = 0.0
    total = mean = 0.0
    for row in range(len(state.lengths) - 1, -1, -1):
        if not anywhere(task.phase[row] >= 0):
            break
        worth = _episode_worth(update, task, state, row)
        for phase in range(len(sizes)):
            lengths = where(task.phase[row] == phase, state.lengths[row], 0.0)
            size, slope = summed(lengths), summed(lengths * worth)
            sizes[phase], slopes[phase] = sizes[phase] + size, slopes[phase] + slope
            total, mean = total + size, mean + slope
    after = 0.0
    for phase in range(len(sizes)):
        size = max(sizes[phase], 1.0)
        advantage = (slopes[phase] - mean * size / total) / unit
        factor = math.exp(rate * advantage / (abs(advantage) + 0.01))
        shortest = task.shortest_last if phase == len(sizes) - 1 else task.shortest
        slopes[phase] = max(factor, shortest / size)
        after += sizes[phase] * slopes[phase]
    for phase in range(len(sizes)):
        for row in range(len(state.lengths)):
            state.lengths[row] *= where(task.phase[row] == phase, slopes[phase] * total / after, 1)
