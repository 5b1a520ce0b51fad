"""Episodes on a DAG that repeat the last greedy path.

Most do, so that path is *held* until a state is ranked anew. While its rewards stay the same too, a
run of such episodes needs neither the victim's choices nor the attacker. This only saves time: the
draws are those of any other episode, and so are the updates, apart from rounding.
"""

import numpy as np

from ..models.compiled import Graph, inline, plain
from ..models.jit.intrinsics import rarely
from ..models.types import Floats, Indices
from .exploration import STEP
from .learning import Table, average_in, learn_on_top
from .teaching import opening
from .workspace import CALM, COST, DRIFT, OWED, SPARE, Hold, Setup, Workspace


@inline
def is_greedy(graph: Graph, table: Table, path: Indices, length: int) -> bool:
    """Whether every edge of a path leads its state, with no tie."""
    leads = True
    for step in range(length):
        leads &= table.best[graph.source[path[step]]] == path[step]
    return leads


@inline
def take_hold(setup: Setup, hold: Hold, path: Indices, length: int, epsilon: float) -> None:
    """Hold a greedy path, for episodes whose ε is at most `epsilon`."""
    hold.figures[CALM], hold.figures[SPARE] = 1.0, 0.0
    for step in range(length):
        hold.path[step] = path[step]
        hold.figures[CALM] *= 1.0 - epsilon * (step == 0 or setup.victim.explore == STEP)


@inline
def keep_rewards(graph: Graph, work: Workspace, length: int, shifts: Floats) -> None:
    """Note the rewards that the held path gets from now on. No episode may still be owed."""
    hold, cost = work.hold, 0.0
    for step in range(length):
        hold.rewards[step] = graph.reward[hold.path[step]] + shifts[step]
        cost += abs(shifts[step])
    hold.figures[COST] = cost
    catch_up(work, length)


@inline
def catch_up(work: Workspace, length: int) -> None:
    """Give the `average` learner the held episodes that it is owed, and renew the `DRIFT`."""
    hold, drift, owed = work.hold, 0.0, float(work.hold.figures[OWED])
    for step in range(length):
        drift += average_in(work.table, plain(hold.path[step]), float(hold.rewards[step]), owed)
    hold.figures[OWED], hold.figures[DRIFT] = 0.0, drift


@inline
def repeat_held(
    setup: Setup, work: Workspace, key: np.uint64, first: int, until: int, length: int, slack: float
) -> tuple[int, float, float]:
    """Play the episodes from `first` on that take the held path and its rewards, up to `until`.
    Return the first that does not, the draw of its coins, and the `slack` that is left.

    A mean does not depend on the order of its terms, so the `average` learner is only owed these
    episodes. Each is charged to its slack with the most that it could move the means.
    """
    figures, episode = work.hold.figures, first
    calm, (allowed, draw) = float(figures[CALM]), opening(setup, key, first)
    if setup.victim.update.averages:
        while episode < until and allowed and draw < calm and slack + figures[SPARE] >= 0.0:
            episode, slack = episode + 1, slack - float(figures[DRIFT])
            allowed, draw = opening(setup, key, episode)
        figures[OWED] += episode - first
    else:
        while episode < until and allowed and draw < calm:
            state = plain(0)
            for step in range(length):
                edge, reward = plain(work.hold.path[step]), float(work.hold.rewards[step])
                alpha = setup.victim.update.alpha
                if rarely(not learn_on_top(setup.graph, alpha, work.table, state, edge, reward)):
                    calm = figures[CALM] = 0.0
                state = plain(setup.graph.onward[edge])
            episode += 1
            allowed, draw = opening(setup, key, episode)
    work.memory.spent[0] += figures[COST] * (episode - first)
    return episode, draw, slack
