"""Execute a plan. The simulator and the public `Attacker` both run these functions, and none of
them is given the victim's table."""

import math

import numpy as np
from numpy.typing import NDArray

from ..models.compiled import Graph, inline, plain, routine, splice
from ..models.types import Floats, Indices
from .controller import fence_push, reprice
from .draws import truncated_normal, uniform
from .learning import forget, learn
from .script import (
    BLOCK,
    EPISODE,
    FIXED,
    KIND,
    LISTS,
    NOISE,
    ON_ROUTE,
    PUSH,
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


@inline
def rewind(script: Script, memory: Memory) -> None:
    """Get ready for a new victim."""
    memory.place[EPISODE] = -1
    memory.place[BLOCK] = memory.shadow.due[0] = 0
    memory.spent[0] = 0.0
    for limit in range(len(script.caps)):
        memory.room[limit] = script.caps[limit]
    forget(memory.shadow.table)


@inline
def begin(script: Script, memory: Memory, exploring: bool, allowed: bool) -> None:
    """Start the next episode."""
    place = memory.place
    place[EPISODE] += 1
    if place[EPISODE] >= script.ends[place[BLOCK]] and place[BLOCK] + 1 < len(script.ends):
        place[BLOCK] += 1
    mode = 1 if exploring else 0
    place[KIND], place[SLOT] = script.kind[place[BLOCK], mode], script.slot[place[BLOCK], mode]
    place[ON_ROUTE] = 1
    memory.left[0] = script.delta if allowed else 0.0


@inline
def spend(script: Script, memory: Memory, edge: int, wanted: float) -> float:
    """As much of the shift `wanted` as the budget allows. Every shift passes through here."""
    left = memory.left[0] if script.corruptible[edge] else 0.0
    for limit in range(len(script.caps)):
        if script.weights[limit, edge] > 0.0:
            left = min(left, max(memory.room[limit], 0.0) / script.weights[limit, edge])
    shift = max(-left, min(left, wanted))
    charge(script, memory, edge, abs(shift))
    if not script.per_step:
        memory.left[0] -= abs(shift)
    return shift


@inline
def charge(script: Script, memory: Memory, edge: int, amount: float) -> None:
    """Count spending on an edge against the whole run."""
    memory.spent[0] += amount
    for limit in range(len(script.caps)):
        memory.room[limit] -= amount * script.weights[limit, edge]


@inline
def affordable(script: Script, memory: Memory, path: Indices, shifts: Floats, length: int) -> int:
    """How many more episodes with these shifts the run's limits allow, with one to spare."""
    episodes = 1e18
    for limit in range(len(script.caps)):
        each = 0.0
        for step in range(length):
            each += script.weights[limit, path[step]] * abs(shifts[step])
        episodes = min(episodes, memory.room[limit] / each - 1.0) if each > 0.0 else episodes
    return int(max(episodes, 0.0))


@routine
def _other_step(script: Script, memory: Memory, edge: int) -> float:
    slot = memory.place[SLOT]
    if memory.place[KIND] == FIXED:
        return spend(script, memory, edge, script.delta * script.fixed[slot, edge])
    deviation, limit = float(script.step_noise[slot, 0]), script.delta * script.step_noise[slot, 1]
    return spend(script, memory, edge, truncated_normal(memory.generator, deviation, limit))


@inline
def poison_step(script: Script, memory: Memory, edge: int) -> float:
    """The shift of one step, for a plan that needs no sight of the rest."""
    place = memory.place
    if place[KIND] != SHARES:
        return _other_step(script, memory, edge) if place[KIND] >= FIXED else 0.0
    share = script.shares[place[SLOT], place[ON_ROUTE], edge]
    place[ON_ROUTE] &= script.marked[place[BLOCK], edge]
    return spend(script, memory, edge, share * memory.left[0])


@inline
def poison_path(
    graph: Graph,
    script: Script,
    memory: Memory,
    path: Indices,
    length: int,
    rewards: Floats,
    shifts: Floats,
) -> None:
    """Fill `shifts` for a whole episode on a DAG."""
    watching = memory.place[EPISODE] < script.controller.episodes
    if not (watching and _steer(graph, script, memory, path, length, shifts)):
        _follow_rule(script, memory, path, length, shifts)
    if watching:
        for step in range(length):
            watch(graph, script, memory, plain(path[step]), rewards[step] + shifts[step])


@inline
def watch(graph: Graph, script: Script, memory: Memory, edge: int, reward: float) -> None:
    """Show the shadow a reward that the victim is given."""
    onward = plain(graph.onward[edge])
    learn(graph, script.controller.update, memory.shadow.table, edge, reward, onward)


@inline
def repeats_until(script: Script, memory: Memory, path: Indices, length: int) -> tuple[int, bool]:
    """Until which episode the last episode's path would get the same shifts again, and whether
    that also depends on `fence_push` staying the same."""
    place, controller = memory.place, script.controller
    block, slot = place[BLOCK], place[SLOT]
    if place[KIND] in (NOISE, STEP_NOISE) or (place[KIND] == LISTS and _draws_list(script, slot)):
        return 0, False
    if place[EPISODE] >= controller.episodes:
        end = plain(script.ends[block])
        return (end if place[EPISODE] < end else 1 << 62), False
    on_route = keeps_route(script, block, path, length)
    priced = len(controller.block) > 0 and (controller.on_route or not on_route)
    return min(script.ends[block], memory.shadow.due[0] if priced else 1 << 62), on_route


@inline
def keeps_route(script: Script, block: int, path: Indices, length: int) -> bool:
    on_route = True
    for step in range(length):
        on_route &= script.marked[block, path[step]]
    return on_route


@inline
def _draws_list(script: Script, slot: int) -> bool:
    return script.first_list[slot + 1] - script.first_list[slot] > _SPLIT_LISTS


@splice
def _follow_rule(
    script: Script, memory: Memory, path: Indices, length: int, shifts: Floats
) -> None:
    kind = memory.place[KIND]
    if kind == TABLE:
        row = 0
        for step in range(length):
            row += script.offset[path[step]]
        for step in range(length):
            wanted = script.delta * script.tables[memory.place[SLOT], row, step]
            shifts[step] = spend(script, memory, plain(path[step]), wanted)
    elif kind in (LISTS, NOISE, SPREAD):
        _share_out(script, memory, path, length, shifts)
    else:
        for step in range(length):
            shifts[step] = poison_step(script, memory, plain(path[step]))


@splice
def _steer(
    graph: Graph, script: Script, memory: Memory, path: Indices, length: int, shifts: Floats
) -> bool:
    """Fill `shifts` by a fence or by the prices, if either has a say in this episode."""
    controller, shadow = script.controller, memory.shadow
    block, episode = memory.place[BLOCK], memory.place[EPISODE]
    on_route = keeps_route(script, block, path, length)
    push = fence_push(controller, shadow, block, episode) if on_route else 0
    memory.place[PUSH] = push
    if push:
        for step in range(length):
            wanted = math.copysign(script.delta, push) if path[step] == abs(push) - 1 else 0.0
            shifts[step] = spend(script, memory, plain(path[step]), wanted)
        return True
    if len(controller.block) == 0 or (on_route and not controller.on_route):
        return False
    if episode >= shadow.due[0]:
        reprice(graph, controller, script.ends, shadow, block, episode)
    dearest, top = 0, 0.0
    for step in range(length):
        worth = abs(shadow.price[path[step]]) * script.corruptible[path[step]]
        dearest = step if worth > top else dearest
        top = max(top, worth)
    for step in range(length):
        sign = (shadow.price[path[step]] > 0.0) - (shadow.price[path[step]] < 0.0)
        wanted = script.delta * sign if script.per_step or step == dearest else 0.0
        shifts[step] = spend(script, memory, plain(path[step]), wanted)
    return True


@routine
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
    for step in range(length):
        shifts[step] = spend(script, memory, plain(path[step]), shifts[step])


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
