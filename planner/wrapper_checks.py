"""Refuse a plan that a wrapper cannot run, or that was made for another environment."""

import math
from collections import defaultdict
from typing import Any

from ..models.environment import Environment
from ..models.errors import InputError
from ..models.plans.plan import Plan
from ..models.readers.gym import import_gymnasium, layers_of, own_attribute

_CLOSE = 0.01
"""Chances and rewards may differ by this share, as those of a file with rounded numbers do."""
_REMEDY = "wrap the environment that the plan was made for."


def check_wrappable(env: Any, plan: Plan) -> None:
    if not plan.stepwise:
        raise InputError(
            "This plan must see each whole episode, and a wrapper sees one step at a time; "
            "plan with --sight step and --explore step."
        )
    if any(block.exploit != block.explore for block in plan.blocks):
        raise InputError(
            "This plan must know which episodes explore, and a wrapper cannot; "
            "plan with --explore step."
        )
    environment = plan.problem.environment
    _check_names("state", env.observation_space, environment.states)
    _check_names("action", env.action_space, environment.actions)
    gymnasium = import_gymnasium()
    for layer in layers_of(env):
        if own_attribute(layer, ["P"]):
            return _check_table(layer.P, environment)
        if isinstance(layer, gymnasium.ActionWrapper | gymnasium.ObservationWrapper):
            return
        changes_rewards = gymnasium.RewardWrapper | gymnasium.wrappers.NormalizeReward
        if isinstance(layer, changes_rewards) and not plan.problem.scenario.noise:
            raise InputError(
                f"The wrapper {type(layer).__name__} changes the rewards that the plan was made "
                "for; put it outside PoisonWrapper, or give it its own table `P` and plan for that."
            )


def _check_names(kind: str, space: Any, names: tuple[str, ...]) -> None:
    if not isinstance(space, import_gymnasium().spaces.Discrete):
        raise InputError(
            f"The environment's {kind}s are {space}, not Discrete; put PoisonWrapper inside "
            "any wrapper that changes them."
        )
    known = {str(space.start + index) for index in range(space.n)}
    if strange := sorted(set(names) - known):
        raise InputError(
            f"The plan has the {kind} {strange[0]!r}, which this environment lacks; {_REMEDY}"
        )


def _check_table(table: Any, environment: Environment) -> None:
    """Each of the plan's edges must pay and lead as the table says."""
    gaps: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for state, action, target, _, chance, _ in environment.transitions():
        gaps[state, action][target] += chance
    slight = _CLOSE * _CLOSE * float(abs(environment.reward).max())
    for ((state, action), gap), planned in zip(gaps.items(), environment.reward, strict=True):
        outcomes = table[int(state)][int(action)]
        for chance, target, *_ in outcomes:
            gap[str(target)] -= chance
        reward = sum(outcome[0] * outcome[2] for outcome in outcomes)
        pays_alike = math.isclose(reward, planned, rel_tol=_CLOSE, abs_tol=slight)
        if not pays_alike or max(map(abs, gap.values())) > _CLOSE:
            raise InputError(
                f"Action {action} in state {state} {'leads' if pays_alike else 'pays'} otherwise "
                f"here than in the plan's environment; {_REMEDY}"
            )
