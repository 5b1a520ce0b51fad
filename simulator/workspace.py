"""The arrays that the training loop reads, works in and writes."""

from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, graph_of, unshared
from ..models.errors import InputError
from ..models.jit.shared import shared
from ..models.plans.plan import Plan
from ..models.problem import Problem
from ..models.types import Flags, Floats, Indices, Ints
from .draws import Generator
from .exploration import VictimRules, victim_rules_of
from .faa_step import FaaGoals, goals_of
from .learning import Table, new_table
from .policy_iteration import Basis, keeps_basis, new_basis
from .recall import Recall, new_recall
from .script import Memory, Script, new_memory, script_of

EARNED, OFF_TARGET, SPENT = range(3)
CALM, SPARE, COST, OWED, DRIFT = range(5)


@shared
class Setup(NamedTuple):
    """What all trials share. The last of the (C,) `checkpoints` is the end of training.

    Another thread sets the (1,) flag `halt` to have the trials abandoned. (E,) `off_target` is 1
    on the edges that leave the target. Episodes go `by_path` if they are chosen before any reward.
    A victim that is not `modelled` keeps its own table.
    """

    graph: Graph
    victim: VictimRules
    script: Script
    goals: FaaGoals
    start: Floats
    open_chance: float
    checkpoints: Ints
    target: Ints
    key: np.uint64
    halt: Flags
    off_target: Floats
    by_path: bool
    modelled: bool
    keeps_basis: bool


@shared
class Hold(NamedTuple):
    """A held `path`, and the poisoned `rewards` of its steps (see `holding`).

    Of its `figures`, an episode takes the path if its coins' draw is under `CALM`, which is 0 while
    none is held, and then spends `COST`. The `average` learner is `OWED` so many such episodes,
    each of which moves its means by at most `DRIFT`. `SPARE` is the path's slack beyond that of
    all states, which it does not need.
    """

    path: Indices
    rewards: Floats
    figures: Floats


@shared
class Workspace(NamedTuple):
    """One thread's working arrays.

    `learner` and `attack` link to a user's code, or hold 0. (1,) `steps` counts those that it has
    been told of in this episode. A user's answer that
    cannot be used goes into the (3,) `fault`, with its method plus 1 and its state.
    """

    table: Table
    basis: Basis
    memory: Memory
    generator: Generator
    path: Indices
    greedy: Indices
    hold: Hold
    recall: Recall
    scores: Floats
    worth: Floats
    learner: Ints
    attack: Ints
    steps: Ints
    fault: Floats


@shared
class TrialRecord(NamedTuple):
    """The results of the trials of (T,) `number`.

    `visits`, `estimate` and `q` are (C, E) sums over the trials.
    `value` and `on_target` are (T, C) and describe the greedy policy. The (T, C, S) `policy` is
    written if it has room, as it must with loops, where `value` means nothing.
    (T, 3) `totals` has the mean true rewards of the
    actions taken, the steps off the target and the spending.
    """

    number: Ints
    value: Floats
    on_target: Floats
    policy: Ints
    totals: Floats
    visits: Floats
    estimate: Floats
    q: Floats


def new_record(problem: Problem, numbers: Ints, checkpoints: int, policies: bool) -> TrialRecord:
    environment, trials = problem.environment, len(numbers)
    value, on_target = np.zeros((2, trials, checkpoints))
    states = 0 if environment.acyclic and not policies else environment.n_states
    policy = np.zeros((trials, checkpoints, states), dtype=np.int64)
    count, estimate, q = np.zeros((3, checkpoints, environment.n_edges))
    return TrialRecord(numbers, value, on_target, policy, np.zeros((trials, 3)), count, estimate, q)


def new_workspace(plan: Plan, setup: Setup) -> Workspace:
    environment = plan.problem.environment
    steps = environment.depth if environment.is_dag else 0
    path, greedy, held = unshared((3, steps), dtype=np.uint32)
    table, memory = new_table(environment, setup.victim.update), new_memory(plan, setup.script)
    if setup.modelled and setup.victim.update == setup.script.controller.update:
        # The shadow of the planned learner would equal its table bit for bit, so one does for both.
        memory = memory._replace(shadow=memory.shadow._replace(table=table, learns=False))
    return Workspace(
        table,
        new_basis(environment.n_states * setup.keeps_basis),
        memory,
        unshared(1, dtype=np.uint64),
        path,
        greedy,
        Hold(held, unshared(steps), unshared(5)),
        new_recall(environment),
        unshared(environment.n_edges),
        unshared(environment.n_states + 1),
        unshared(2, dtype=np.int64),
        unshared(2, dtype=np.int64),
        unshared(1, dtype=np.int64),
        unshared(3),
    )


def setup_of(plan: Plan, victim: Problem, checkpoints: Ints, key: np.uint64) -> Setup:
    environment, modelled = victim.environment, victim.scenario.kind.model is not None
    goals, target = (
        goals_of(plan),
        environment.with_route(np.full(environment.n_states, -1), plan.target),
    )
    if len(goals.edges) and not modelled:
        raise InputError(
            "This attack reads the victim's table, which only q-learning and average show."
        )
    aimed = target[environment.source]
    return Setup(
        graph_of(environment),
        victim_rules_of(victim),
        script_of(plan),
        goals,
        environment.start,
        plan.problem.scenario.p,
        checkpoints,
        target,
        key,
        np.zeros(1, dtype=bool),
        1.0 * ((aimed >= 0) & (aimed != np.arange(environment.n_edges))),
        environment.is_dag and (modelled or not plan.stepwise),
        modelled,
        keeps_basis(victim),
    )
