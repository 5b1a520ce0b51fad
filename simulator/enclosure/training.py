"""Carry the boxes through training, and find the edges that can be greedy in the end."""

import math

from ...models.compiled import highest, inline, kernel, plain, routine
from ...models.types import Flags, Floats, Ints
from ..draws import derive, mix
from ..exploration import (
    PATH,
    STEP,
)
from .boxes import (
    HIGH,
    LOW,
    Cases,
    lead_of,
    plan_ranges,
    q_rows,
    regroup,
)
from .episodes import Scratch, Threat, coast, episode_luck, walk


@kernel
def enclose(
    threat: Threat,
    cases: Cases,
    scratch: Scratch,
    draws: Ints,
    greedy: Flags,
    work: Floats,
    ranges: Floats,
) -> bool:
    """For each of the (T,) `draws`, flag the (T, C, E) edges that can be `greedy` when judged, and
    count the (T,) `work` in edges. The last draw's (2, E) `ranges` of the estimates are kept too.
    Return whether all draws finished."""
    graph, victim = threat.graph, threat.victim
    splits = victim.on_dag and victim.explore <= STEP
    for row in range(len(draws)):
        key, first, count, followed = mix(derive(threat.key, draws[row])), plain(0), plain(1), True
        _forget(cases)
        episode, moment = plain(0), 0
        while True:
            if threat.halt[0]:
                return False
            lead, due = 0.0, threat.judged[moment]
            if followed and (episode >= victim.warm or episode == due):
                for case in range(first, first + count if victim.update.averages else first):
                    plan_ranges(graph, cases, cases.boxes[case])
                    work[row] += 2 * len(graph.onward)
                lead = lead_of(graph, victim.update, cases, first) if count == 1 else 0.0
                if splits and lead <= 0.0 and episode >= victim.warm:
                    work[row] += count * count * len(graph.source)
                    first, count = regroup(graph, victim.update, cases, first, count)
            if episode == due:
                _conclude(threat, cases, first, count, followed, greedy[row, moment], ranges)
                if (moment := moment + 1) == len(threat.judged):
                    break
                due = threat.judged[moment]
            after = episode if followed else due
            if victim.explore == PATH and episode < victim.warm:
                lead, due = math.inf, min(due, victim.warm)
            if lead > 0.0:
                after = coast(threat, cases, first, scratch, key, episode, due, lead)
            if after == episode:
                luck = episode_luck(threat, scratch.generator, key, episode)
                for case in range(first, first + count):
                    followed &= walk(threat, cases, case, scratch, luck)
            episode = max(after, episode + 1)
    return True


@inline
def _forget(cases: Cases) -> None:
    for row in range(6):
        for edge in range(cases.boxes.shape[2]):
            cases.boxes[0, row, edge] = 0.0
    for state in range(cases.pinned.shape[1]):
        cases.pinned[0, state] = -1


@routine
def _conclude(
    threat: Threat,
    cases: Cases,
    first: int,
    count: int,
    followed: bool,
    greedy: Flags,
    ranges: Floats,
) -> None:
    graph, (low, high) = threat.graph, q_rows(threat.victim.update)
    for edge in range(len(greedy)):
        state, greedy[edge] = plain(graph.source[edge]), not followed
        ranges[0, edge] = math.inf if followed else -math.inf
        ranges[1, edge] = -ranges[0, edge]
        for case in range(first, first + count):
            box = cases.boxes[case]
            if cases.pinned[case, 0] >= 0:
                greedy[edge] |= cases.pinned[case, state] == edge
            else:
                greedy[edge] |= box[high, edge] >= highest(graph, box[low], state) - cases.slack
            ranges[0, edge] = min(ranges[0, edge], box[LOW, edge])
            ranges[1, edge] = max(ranges[1, edge], box[HIGH, edge])
