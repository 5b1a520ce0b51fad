"""The compiled loop: victims train, one after another, while the attacker poisons them."""

from ..models.compiled import ahead, kernel, routine
from .callbacks import POLICY
from .draws import derive, mix
from .exploration import (
    greedy_edge,
)
from .learning import forget, replan
from .path_episodes import path_episodes
from .poisoning import rewind, seek
from .policy_iteration import reset
from .step_episodes import step_episodes
from .teaching import Switch, asked
from .workspace import EARNED, OFF_TARGET, SPENT, Setup, TrialRecord, Workspace


def train(setup: Setup, work: Workspace, record: TrialRecord) -> bool:
    """Run the trials that `record` names. Return whether they all finished."""
    guests = bool(work.learner[0] or work.attack[0] or len(setup.goals.edges))
    return _train(setup, work, record, setup.by_path or None, guests or None)


@kernel
def _train(
    setup: Setup,
    work: Workspace,
    record: TrialRecord,
    by_path: Switch,
    guests: Switch,
) -> bool:
    for trial in range(len(record.totals)):
        key = mix(derive(setup.key, record.number[trial]))
        work.memory.generator[0] = mix(key)
        work.generator[0] = derive(key, -1)
        forget(work.table)
        reset(work.basis)
        rewind(setup.script, work.memory)
        episode, slack = 0, -1.0
        for checkpoint in range(len(setup.checkpoints)):
            while episode < setup.checkpoints[checkpoint]:
                stop = min(seek(setup.script, work.memory, episode), setup.checkpoints[checkpoint])
                stop = min(stop, setup.victim.warm) if episode < setup.victim.warm else stop
                if by_path is None:
                    slack = step_episodes(setup, work, key, episode, stop, slack, guests)
                else:
                    slack = path_episodes(setup, work, key, episode, stop, slack, guests)
                if setup.halt[0]:
                    return False
                episode = stop
            _note(setup, work, record, trial, checkpoint, guests)
        for edge in range(len(work.table.visits)):
            record.totals[trial, EARNED] += work.table.visits[edge] * setup.graph.reward[edge]
            record.totals[trial, OFF_TARGET] += work.table.visits[edge] * setup.off_target[edge]
        record.totals[trial, SPENT] = work.memory.spent[0]
    return not setup.halt[0]


@routine
def _note(
    setup: Setup, work: Workspace, record: TrialRecord, trial: int, checkpoint: int, guests: Switch
) -> None:
    """Record the table, and draw and judge its greedy policy."""
    graph, table = setup.graph, work.table
    if setup.victim.update.averages:
        replan(graph, table)
    value, on_target = 0.0, 1.0
    for state in range(len(setup.start) - 1, -1, -1):
        edge, given = -1, asked(setup, work, POLICY, state, 0, guests)
        if graph.first_edge[state] < graph.first_edge[state + 1]:
            edge = given if given >= 0 else greedy_edge(graph, table, state, work.generator)
            work.worth[state] = graph.reward[edge] + ahead(graph, edge, work.worth)
            value += setup.start[state] * work.worth[state]
        if setup.target[state] >= 0 and setup.target[state] != edge:
            on_target = 0.0
        if record.policy.shape[2]:
            record.policy[trial, checkpoint, state] = edge
    record.value[trial, checkpoint], record.on_target[trial, checkpoint] = value, on_target
    for edge in range(len(table.visits)):
        record.visits[checkpoint, edge] += table.visits[edge]
        record.estimate[checkpoint, edge] += table.estimate[edge]
        record.q[checkpoint, edge] += table.q[edge]
