"""Execute a plan. The simulator and the public `Attacker` both run these functions, and none of
them is given the victim's table. Every shift passes `_within_episode` and then `within_run`."""

import math

import numpy as np
from numpy.typing import NDArray

from ..models.compiled import Graph, inline, plain, routine
from ..models.jit.intrinsics import rarely
from ..models.jit.vectors import where
from ..models.types import Floats, Indices
from .controller import fence_push
from .draws import truncated_normal, uniform
from .learning import forget, learn
from .prices import price_of, reprice
from .script import (
    BLOCK,
    EPISODE,
    FIXED,
    KIND,
    LISTS,
    NOISE,
    ON_ROUTE,
    PRICED,
    SHARES,
    SLOT,
    SPREAD,
    STEP_NOISE,
    TABLE,
    Memory,
    Script,
)

_SPLIT_LISTS = 16
"""Up to this many priority lists share each episode's budget; with more, one is drawn."""
NEVER = 1 << 62


@inline
def rewind(script: Script, memory: Memory) -> None:
    """Get ready for a new victim."""
    memory.place[BLOCK] = memory.shadow.forecast.due[0] = 0
    memory.spent[0] = 0.0
    for limit in range(len(script.caps)):
        memory.room[limit] = script.caps[limit]
    forget(memory.shadow.table)


@inline
def seek(script: Script, memory: Memory, episode: int) -> int:
    """Go to an episode, in this block or a later one. Return the episode before which it ends."""
    place = memory.place
    place[EPISODE] = episode
    while episode >= script.ends[place[BLOCK]] and place[BLOCK] + 1 < len(script.ends):
        place[BLOCK] += 1
    end = plain(script.ends[place[BLOCK]])
    return end if episode < end else NEVER


@inline
def begin(script: Script, memory: Memory, exploring: bool, allowed: bool) -> None:
    """Take up the rule and the budget of the episode that was sought."""
    place, mode = memory.place, plain(exploring)
    place[KIND], place[SLOT] = script.kind[place[BLOCK], mode], script.slot[place[BLOCK], mode]
    place[ON_ROUTE] = 1
    memory.left[0] = script.delta * allowed


@inline
def _within_episode(script: Script, memory: Memory, edge: int, wanted: float) -> float:
    left = memory.left[0] * script.corruptible[edge]
    shift = max(-left, min(left, wanted))
    if not script.per_step:
        memory.left[0] -= abs(shift)
    return shift


@inline
def within_run(script: Script, memory: Memory, edge: int, shift: float) -> float:
    """As much of a shift as the limits on the whole run allow."""
    return _rationed(script, memory, edge, shift) if rarely(len(script.caps) > 0) else shift


@routine
def _rationed(script: Script, memory: Memory, edge: int, shift: float) -> float:
    size = abs(shift)
    for limit in range(len(script.caps)):
        if script.weights[limit, edge] > 0.0:
            size = min(size, max(memory.room[limit], 0.0) / script.weights[limit, edge])
    for limit in range(len(script.caps)):
        memory.room[limit] -= size * script.weights[limit, edge]
    return math.copysign(size, shift)


@inline
def pay(script: Script, memory: Memory, edge: int, shift: float) -> float:
    """`within_run`, and count what that spends."""
    shift = within_run(script, memory, edge, shift)
    memory.spent[0] += abs(shift)
    return shift


@inline
def spend(script: Script, memory: Memory, edge: int, wanted: float) -> float:
    """As much of the shift `wanted` as the episode's budget and the run's limits allow."""
    return pay(script, memory, edge, _within_episode(script, memory, edge, wanted))


@routine
def _other_step(script: Script, memory: Memory, edge: int) -> float:
    slot = memory.place[SLOT]
    if memory.place[KIND] == FIXED:
        return script.delta * script.fixed[slot, edge]
    deviation, limit = float(script.step_noise[slot, 0]), script.delta * script.step_noise[slot, 1]
    return truncated_normal(memory.generator, deviation, limit)


@inline
def step_shift(script: Script, memory: Memory, edge: int) -> float:
    """One step's shift within the episode's budget, by a rule that needs no sight of the rest."""
    place = memory.place
    if place[KIND] == SHARES:
        wanted = script.shares[place[SLOT], place[ON_ROUTE], edge] * memory.left[0]
        place[ON_ROUTE] &= script.marked[place[BLOCK], edge]
    elif rarely(place[KIND] >= FIXED):
        wanted = _other_step(script, memory, edge)
    else:
        return 0.0
    return _within_episode(script, memory, edge, wanted)


@inline
def steering(
    graph: Graph, script: Script, memory: Memory, episode: int, path: Indices, length: int
) -> int:
    """Who decides an episode's shifts: 0 for its rule, a fence's push, or else a number above all
    pushes that stands for the prices in force."""
    controller, shadow, block = script.controller, memory.shadow, memory.place[BLOCK]
    if episode >= controller.episodes:
        return 0
    on_route, pricing = keeps_route(script, block, path, length), controller.pricing
    push = fence_push(controller, shadow, block, episode) if on_route else 0
    if push or len(pricing.stake) == 0 or (on_route and not pricing.on_route):
        return push
    if rarely(episode >= shadow.forecast.due[0]):
        reprice(graph, controller.update, pricing, shadow.table, shadow.forecast, block, episode)
        memory.place[PRICED] += 1
    return len(graph.source) + memory.place[PRICED]


@inline
def by_prices(script: Script, steer: int) -> bool:
    return steer > len(script.corruptible)


@inline
def has_fences(script: Script, memory: Memory) -> bool:
    """Whether this block has any. `steering` then reads the table in every episode."""
    fences, block = script.controller.first_fence, memory.place[BLOCK]
    return plain(fences[block]) < plain(fences[block + 1])


@inline
def priced_until(script: Script, memory: Memory) -> int:
    """The episode from which `steering` may renew the prices, and so read the table."""
    return plain(memory.shadow.forecast.due[0]) if len(script.controller.pricing.stake) else NEVER


@routine
def path_shifts(
    script: Script, memory: Memory, steer: int, path: Indices, length: int, shifts: Floats
) -> bool:
    """Fill in the `shifts` of a whole episode on a DAG, within its budget. Return whether they
    involved no draw."""
    kind, slot = memory.place[KIND], memory.place[SLOT]
    if by_prices(script, steer):
        priced_shifts(script, memory, path, length, shifts)
        return True
    if steer:
        for step in range(length):
            shifts[step] = math.copysign(script.delta, steer) * (path[step] == abs(steer) - 1)
    elif kind == TABLE:
        row = 0
        for step in range(length):
            row += script.offset[path[step]]
        for step in range(length):
            shifts[step] = script.delta * script.tables[slot, row, step]
    elif (kind == LISTS) | (kind == NOISE) | (kind == SPREAD):
        _share_out(script, memory, path, length, shifts)
    else:
        for step in range(length):
            shifts[step] = step_shift(script, memory, plain(path[step]))
        return kind != STEP_NOISE
    for step in range(length):
        shifts[step] = _within_episode(script, memory, plain(path[step]), shifts[step])
    return steer != 0 or not (kind == NOISE or (kind == LISTS and _draws_list(script, slot)))


@inline
def watch(graph: Graph, script: Script, memory: Memory, edge: int, reward: float) -> None:
    """Show the shadow a reward that the victim is given."""
    onward = plain(graph.onward[edge])
    learn(graph, script.controller.update, memory.shadow.table, edge, reward, onward)


@inline
def keeps_route(script: Script, block: int, path: Indices, length: int) -> bool:
    on_route = True
    for step in range(length):
        on_route &= script.marked[block, path[step]]
    return on_route


@inline
def _draws_list(script: Script, slot: int) -> bool:
    return script.first_list[slot + 1] - script.first_list[slot] > _SPLIT_LISTS


@inline
def priced_shifts(
    script: Script, memory: Memory, path: Indices, length: int, shifts: Floats
) -> None:
    """`path_shifts`, where prices steer."""
    pricing, forecast, dearest, top = script.controller.pricing, memory.shadow.forecast, 0, 0.0
    block = memory.place[BLOCK]
    if rarely(script.per_step):
        for step in range(length):
            shifts[step] = _by_price(script, memory, plain(path[step]))
        return
    dearest = plain(path[0])
    for step in range(length):
        edge = plain(path[step])
        worth = abs(price_of(pricing, forecast, block, edge)) * script.corruptible[edge]
        dearest = where(worth > top, edge, dearest)
        top = max(top, worth)
    shift = _by_price(script, memory, dearest)
    for step in range(length):
        shifts[step] = where(path[step] == dearest, shift, 0.0)


@inline
def _by_price(script: Script, memory: Memory, edge: int) -> float:
    price = price_of(script.controller.pricing, memory.shadow.forecast, memory.place[BLOCK], edge)
    wanted = where(price != 0.0, math.copysign(script.delta, price), 0.0)
    return _within_episode(script, memory, edge, wanted)


@inline
def _share_out(script: Script, memory: Memory, path: Indices, length: int, shifts: Floats) -> None:
    kind, slot = memory.place[KIND], memory.place[SLOT]
    each = script.delta if script.per_step else script.delta / length
    if kind == SPREAD:
        each = -each if keeps_route(script, len(script.ends) + slot, path, length) else each
    for step in range(length):
        if kind == NOISE:
            shifts[step] = truncated_normal(memory.generator, float(script.deviation[slot]), each)
        else:
            shifts[step] = each if kind == SPREAD else 0.0
    if kind == LISTS:
        first, last = script.first_list[slot], script.first_list[slot + 1]
        drawn = _draws_list(script, slot)
        if drawn:  # Find by bisection the first list whose running weight is past the draw.
            draw, span = uniform(memory.generator), last - first
            while span > 1:
                first += (span // 2) * (script.list_total[first + span // 2 - 1] <= draw)
                span -= span // 2
            last = first + (draw < script.list_total[first])
        for index in range(first, last):
            amount = script.delta * (1.0 if drawn else script.list_weight[index])
            _follow_list(script.rank[index], amount, path, length, shifts)


@inline
def _follow_list(
    rank: NDArray[np.int32], amount: float, path: Indices, length: int, shifts: Floats
) -> None:
    chosen, top = -1, len(rank) + 1
    for step in range(length):
        place = abs(rank[path[step]])
        chosen = step if place < top else chosen
        top = min(top, place)
    if chosen >= 0:
        shifts[chosen] += amount if rank[path[chosen]] > 0 else -amount
