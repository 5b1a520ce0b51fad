"""The compiled steps of `ascent`."""

import math
from typing import NamedTuple

from ...models.compiled import Graph, ahead, inline, kernel, plain, send
from ...models.jit.shared import shared
from ...models.learners.base import Update
from ...models.meanfield.dynamics import Adjoint, Trajectory, backpropagate, clear, run_blocks
from ...models.types import Floats, Indices, Ints
from .rationing import Rations, ration

PATHS, FLOW, STEPS, LISTS = range(4)
_STRONGEST = 4.0
"""The most force on a lead near a switch, where all other leads together have 1."""


@shared
class AscentTask(NamedTuple):
    """A grid as arrays. The budget's `form` decides the shape of `chances` and of the spending:
    (J, 1, K) and (J, K, depth) for paths, and (J, 2, E) for each stream of a flow."""

    form: int
    visits: Floats
    phase: Ints
    strength: Floats
    steps: Ints
    chances: Floats
    shares: Floats
    start: Floats
    block: Indices
    leader: Indices
    rival: Indices
    weight: Floats
    offset: Floats
    shortest: float
    shortest_last: float


@shared
class AscentState(NamedTuple):
    lengths: Floats
    shifts: Floats
    spending: Floats
    portion: Floats
    trajectory: Trajectory
    adjoint: Adjoint
    gaps: Floats
    forces: Floats
    multipliers: Floats
    by_state: Floats
    by_edge: Floats
    by_phase: Floats
    drift: Floats
    power: Floats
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
            heat = max(0.12 * left, 8.0 * rate) + 12.0 * rate * (
                task.phase[len(task.phase) - 1] > 0
            )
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
                slopes = task.form != LISTS
                ration(
                    state.rations, task.visits, state.lengths, state.shifts, adjoint.price, slopes
                )
            for block in range(0 if task.form == LISTS else len(state.lengths)):
                _respond(graph, task, state, block, rate, 0.3 * left)
    margin = math.inf
    for row in range(len(state.gaps)):
        if task.weight[row] == 1.0:
            margin = min(margin, state.gaps[row])
    shortfall = 0.0
    for row in range(len(state.gaps)):
        if task.weight[row] < 1.0:
            needed = task.weight[row] * min(margin, 0.0) + task.offset[row]
            shortfall = max(shortfall, needed - state.gaps[row])
    # A switch that is mistimed by more than the ascent's own error voids whatever the margin is.
    voided = min(max(shortfall / unit - 0.012, 0.0) / 0.03, 1.0)
    loss = shortfall + voided * max(min(margin, 1e7 * unit), 0.0)
    return min(margin, 1e7 * unit) - loss, min(score, 1e7 * unit) - loss


@inline
def _soft_minimum(task: AscentTask, state: AscentState, temperature: float) -> float:
    """Put the soft minimum's derivative by each lead into `adjoint`, and return that minimum."""
    q, least = state.trajectory.q, 1e300
    for row in range(len(state.gaps)):
        j = task.block[row] + 1
        state.gaps[row] = q[j, task.leader[row]] - q[j, task.rival[row]]
        if task.weight[row] == 1.0:
            least = min(least, state.gaps[row])
    total, sharpness = 1e-300, 1.0 / temperature
    for row in range(len(state.gaps)):
        excess = (state.gaps[row] - least) * sharpness
        state.forces[row] = math.exp(-excess) if task.weight[row] == 1.0 and excess < 12 else 0.0
        total += state.forces[row]
    soft = least - temperature * math.log(total)
    clear(state.adjoint, 0)
    for row in range(len(state.gaps)):
        force = state.forces[row] / total
        if task.weight[row] < 1.0:
            needed = task.weight[row] * soft + task.offset[row]
            urge = math.exp(min((needed - state.gaps[row]) * sharpness, 9.0))
            force = min(state.multipliers[row] * urge, _STRONGEST)
            # The method of multipliers makes a tie exact, where a penalty alone would bend it.
            state.multipliers[row] = max(0.2, 0.95 * state.multipliers[row] + 0.05 * force)
            if task.form == LISTS:  # Their steps are so coarse that a tie would swing for ever.
                state.multipliers[row] = 0.08
        state.adjoint.q[task.block[row] + 1, task.leader[row]] += force
        state.adjoint.q[task.block[row] + 1, task.rival[row]] -= force
    return soft


@inline
def _respond(
    graph: Graph, task: AscentTask, state: AscentState, block: int, rate: float, stride: float
) -> None:
    """Take a step of Adam on a block's spending, and project it back onto the budget."""
    price, mass = state.adjoint.price[block], state.by_edge
    drift, power = state.drift[block], state.power[block]
    for edge in range(len(price)):
        mass[edge] = 0.0
        price[edge] *= task.strength[edge]
        drift[edge] += 0.1 * (price[edge] - drift[edge])
        power[edge] += max(0.02, rate) * (price[edge] ** 2 - power[edge])
        price[edge] = drift[edge] + 0.1 * (price[edge] - drift[edge])
    if task.form == PATHS:
        _slide(task, state, block, stride)
    else:
        for stream in range(2):
            if task.shares[block, stream] > 0.0:
                _reshare(graph, task, state, block, stream, stride)
    for edge in range(len(mass)):
        visits = task.visits[block, edge]
        state.shifts[block, edge] = task.strength[edge] * mass[edge] / visits if visits else 0.0


@inline
def _slide(task: AscentTask, state: AscentState, block: int, stride: float) -> None:
    """With listed paths, each path's shifts move together within an L1 ball."""
    price, spending, power = state.adjoint.price[block], state.spending[block], state.power[block]
    for path in range(len(task.steps)):
        length, top, total = 0, 1e-200, 0.0
        while length < task.steps.shape[1] and task.steps[path, length] >= 0:
            top = max(top, power[task.steps[path, length]])
            length += 1
        scale = stride / math.sqrt(top)
        for step in range(length):
            spending[path, step] += scale * price[task.steps[path, step]]
            total += abs(spending[path, step])
        cut, kept = 0.0, length
        while total - cut * kept > 1.0 + 1e-12:
            cut, total, kept = (total - 1.0) / kept, 0.0, 0
            for step in range(length):
                above = abs(spending[path, step]) > cut
                total, kept = total + above * abs(spending[path, step]), kept + above
        for step in range(length):
            shift = spending[path, step]
            spending[path, step] = shift = math.copysign(max(abs(shift) - cut, 0.0), shift)
            state.by_edge[task.steps[path, step]] += shift * task.chances[block, 0, path]


@inline
def _reshare(
    graph: Graph, task: AscentTask, state: AscentState, block: int, stream: int, stride: float
) -> None:
    """Step by step, an edge's share of what is left grows if its price beats waiting."""
    price, chance = state.adjoint.price[block], task.chances[block, stream]
    share, waiting, unspent = state.portion[block, stream], state.by_state[0], state.by_state[1]
    shared = 1.0 if task.form == FLOW else 0.0
    for node in range(len(task.start)):
        waiting[node], unspent[node] = 0.0, task.start[node]
    for edge in range(len(price) - 1, -1, -1):
        later = shared * ahead(graph, edge, waiting) / graph.discount
        scale = stride / max(math.sqrt(state.power[block, edge]), later, 1e-100)
        moved = share[edge] + scale * price[edge]
        size = min(max(abs(moved) - scale * later, 0.0), 1.0)
        share[edge] = math.copysign(size, moved)
        worth = max(share[edge] * price[edge], 0.0) + (1.0 - size) * later
        waiting[graph.source[edge]] += chance[edge] * worth
    for edge in range(len(price)):
        arriving = unspent[graph.source[edge]] * chance[edge]
        state.spending[block, stream, edge] = arriving * share[edge]
        state.by_edge[edge] += task.shares[block, stream] * arriving * share[edge]
        send(graph, edge, arriving * (1.0 - shared * abs(share[edge])), unspent)


@inline
def _stretch(
    update: Update, task: AscentTask, state: AscentState, rate: float, unit: float
) -> None:
    """Lengthen the phases in which one more episode helps more than in the average phase."""
    trajectory, on_count = state.trajectory, state.by_edge
    sizes, slopes = state.by_phase[0], state.by_phase[1]
    for edge in range(len(on_count)):
        on_count[edge] = 0.0
    for phase in range(len(sizes)):
        sizes[phase] = slopes[phase] = 0.0
    total = mean = 0.0
    for j in range(len(state.lengths) - 1, -1, -1):
        if task.phase[j] < 0:
            break
        slope = 0.0
        for edge in range(len(on_count)):
            old, new = trajectory.estimate[j, edge], trajectory.estimate[j + 1, edge]
            adjoint, gain = state.adjoint.estimate[j + 1, edge], trajectory.gain[j + 1, edge]
            step = update.alpha or 1.0 / max(trajectory.visits[j + 1, edge], 1.0)
            if gain > 1e-12:
                sample = (new - trajectory.keep[j + 1, edge] * old) / gain
                slope += task.visits[j, edge] * (adjoint * step * (sample - new) + on_count[edge])
            if update.alpha == 0.0:
                on_count[edge] += adjoint * step * (old - new)
        sizes[task.phase[j]] += state.lengths[j]
        slopes[task.phase[j]] += state.lengths[j] * slope
        total, mean = total + state.lengths[j], mean + state.lengths[j] * slope
    after = 0.0
    for phase in range(len(sizes)):
        size = max(sizes[phase], 1.0)
        advantage = (slopes[phase] - mean * size / total) / unit
        factor = math.exp(rate * advantage / (abs(advantage) + 0.01))
        shortest = task.shortest_last if phase == len(sizes) - 1 else task.shortest
        slopes[phase] = max(factor, shortest / size)
        after += sizes[phase] * slopes[phase]
    for j in range(len(state.lengths)):
        if task.phase[j] >= 0:
            state.lengths[j] *= slopes[task.phase[j]] * total / after
