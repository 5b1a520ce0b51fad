"""Episodes that are poisoned step by step, as they must be with chance or loops."""

import numpy as np

from ..models.compiled import inline, plain
from ..models.jit.intrinsics import rarely
from .callbacks import ACT
from .draws import uniform
from .exploration import choose_edge, draw_outcome, draw_start, epsilon_at, new_coins, observed
from .poisoning import begin, step_shift, within_run
from .teaching import Switch, asked, open_episode, replanned, replans, teach
from .workspace import Setup, Workspace


@inline
def step_episodes(
    setup: Setup,
    work: Workspace,
    key: np.uint64,
    first: int,
    stop: int,
    slack: float,
    guests: Switch,
) -> float:
    """Play episodes within one block, and return the `slack` that is left before a replan.

    The step limit cuts an episode off without terminating it.
    """
    graph, victim, script, memory = setup.graph, setup.victim, setup.script, work.memory
    generator, warming = work.generator, first < victim.warm
    for episode in range(first, stop):
        if rarely(setup.halt[0]):
            break
        begin(script, memory, warming, open_episode(setup, work, key, episode, guests))
        if slack < 0.0 and replans(setup, warming):
            slack = replanned(setup, work, None)
        state = draw_start(victim, generator) if setup.start[0] < 1.0 else 0
        epsilon, spent = epsilon_at(victim, episode, warming), 0.0
        coins = new_coins(uniform(generator), warming)
        for _ in range(graph.depth):
            edge = asked(setup, work, ACT, state, episode, guests)
            if edge < 0:
                edge, _, coins = choose_edge(
                    graph,
                    victim,
                    work.table,
                    state,
                    epsilon,
                    warming,
                    coins,
                    work.scores,
                    generator,
                )
            outcome = draw_outcome(graph, victim, edge, generator)
            state = plain(graph.onward[outcome])
            shift = within_run(script, memory, edge, step_shift(script, memory, edge))
            reward = observed(victim, graph.outcome_reward[outcome], generator) + shift
            slack -= abs(teach(setup, work, edge, reward, outcome, guests)[0])
            spent += abs(shift)
            if state == len(setup.start):
                break
        memory.spent[0] += spent
    return slack
