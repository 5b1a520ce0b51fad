"""Trials that involve a learner or an attack in the users' protocol, each built anew."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.typed.typedlist import List

from ..models.environment import Environment
from ..models.errors import InputError
from ..models.jit.classes import is_compiled
from ..models.learners.protocol import AttackTask, Task
from ..models.plans.plan import Plan
from ..models.plans.rules import UserRule
from ..models.problem import Problem
from ..models.types import Floats
from ..models.user_code import user_error
from .callbacks import ACT, POLICY, SHIFT, Plain
from .jitclasses import Compiled, typed_names
from .script import EPISODE
from .training import train
from .workspace import Setup, TrialRecord, new_workspace

_METHODS = {ACT: "act", POLICY: "policy", SHIFT: "shift"}


class Guests(NamedTuple):
    """The classes that take part in a run, if any do."""

    learner: Any
    attack: Any

    @property
    def plain(self) -> bool:
        """Whether one of them is plain Python, which holds the interpreter's lock."""
        return any(given and not is_compiled(given) for given in self)


def guests_of(plan: Plan, victim: Problem) -> Guests:
    kind = victim.scenario.kind
    if kind.model is None and kind.agent is None:
        raise InputError(
            f"This plan is for the learner {kind.name!r}, and a plan file loads no code; name that "
            "learner, or another, with --learner."
        )
    attack = next((rule.attack for rule in plan.rules if isinstance(rule, UserRule)), None)
    return Guests(kind.agent and kind.agent(), attack)


def train_guests(
    plan: Plan, victim: Problem, setup: Setup, record: TrialRecord, guests: Guests
) -> bool:
    """`train`, one trial at a time. An error in a guest is raised with its trial and its step."""
    work, degrees = new_workspace(plan, setup), victim.environment.degree.tolist()
    for row, trial in enumerate(record.number.tolist()):
        place = "as it was built"
        try:
            with ExitStack() as served:
                for role, link in enumerate((work.learner, work.attack)):
                    if given := guests[role]:
                        rng = np.random.default_rng([int(setup.key), trial, role])
                        task = _task(plan, victim, rng, is_compiled(given), attacks=bool(role))
                        link[:] = served.enter_context(
                            closing(_serve(given, task, setup, degrees))
                        ).link
                own = {name: getattr(record, name)[row : row + 1] for name in _BY_TRIAL}
                finished = train(setup, work, record._replace(**own))
                place = f"in episode {max(work.memory.place[EPISODE], 0):,}, step {work.steps[0]}"
            _check_answer(victim, work.fault)
        except Exception as error:
            names = " or ".join(given.__name__ for given in guests if given)
            raise user_error(error, f"{names} failed in trial {trial:,}, {place}") from error
        if not finished:
            return False
    return True


_BY_TRIAL = ("number", "value", "on_target", "policy", "totals")


def _check_answer(victim: Problem, fault: Floats) -> None:
    if fault[0]:
        method, state, environment = int(fault[0]) - 1, int(fault[1]), victim.environment
        wanted = (
            "a number"
            if method == SHIFT
            else f"a position from 0 to {environment.degree[state] - 1}"
        )
        raise ValueError(
            f"{_METHODS[method]} gave {fault[2]:g} in state {state} "
            f"({environment.states[state]!r}); give {wanted}."
        )


def _task(
    plan: Plan, victim: Problem, rng: np.random.Generator, compiled: bool, attacks: bool
) -> Any:
    environment, scenario = victim.environment, victim.scenario
    states, actions = (typed_names if compiled else _names)(environment)
    shared = (states, actions, environment.discount, scenario.warm, scenario.length, rng)
    if attacks:
        q = np.split(victim.optimum.q.copy(), environment.first_edge[1:-1])
        rows: Any = List(q) if compiled else [row.tolist() for row in q]
        return AttackTask(*shared, plan.problem.scenario.delta, rows)
    exploring = scenario.alpha or 0.0, scenario.epsilon, scenario.epsilon_slope, scenario.ucb_weight
    return Task(*shared, *exploring, scenario.allowance, scenario.trim, environment.depth)


def _serve(given: Any, task: Any, setup: Setup, degrees: Sequence[int]) -> Any:
    if not is_compiled(given):
        return Plain(given(task), setup.halt, degrees)
    return Compiled(given, task, degrees)


@lru_cache(maxsize=8)
def _names(environment: Environment) -> tuple[Any, Any]:
    edges = pairwise(environment.first_edge.tolist())
    return environment.states, tuple(environment.actions[a:b] for a, b in edges)
