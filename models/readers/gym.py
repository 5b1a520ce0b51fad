"""Read the transition table of a Gymnasium environment."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ..building import build_environment
from ..environment import Environment, Transition
from ..errors import InputError


def import_gymnasium() -> ModuleType:
    """The optional library, or an error that says how to install it."""
    try:
        import gymnasium
    except ImportError as error:
        raise InputError(
            "Gymnasium is not installed; add the extra with `pip install 'poisonplan[gym]'`."
        ) from error
    return gymnasium


def read_gym(name: str, start: str | None = None) -> Environment:
    """The environment that is registered as `name`."""
    gymnasium = import_gymnasium()
    try:
        with warnings.catch_warnings(record=True):
            made = gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make gym:{name}: {str(error).rstrip('.')}. Give the id of an environment "
            "with a transition table, such as gym:FrozenLake-v1."
        ) from error
    with made:
        return from_gym(made, start)


def from_gym(env: Any, start: str | None = None) -> Environment:
    """The table `P`, start distribution and step limit of a Gymnasium environment object.

    States and actions are named by their integers. The discount is 1, as Gymnasium has none.
    """
    core = env.unwrapped
    name = f"gym:{env.spec.id}" if env.spec else type(core).__name__
    if not hasattr(core, "P"):
        raise InputError(
            f"{name} has no transition table (`env.unwrapped.P`); use an environment that has "
            "one, such as gym:FrozenLake-v1, or write the MDP as a JSON file."
        )
    if getattr(core, "fickle_passenger", False):
        raise InputError(f"{name} leaves `fickle_passenger` out of its table; turn that off.")
    chances = getattr(core, "initial_state_distrib", None)
    if start is None and chances is None:
        raise InputError(f"{name} has no `initial_state_distrib`; name the start with --start.")
    try:
        transitions = list(_transitions(core.P))
        starts = start if start is not None else {s: float(p) for s, p in _numbered(chances)}
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} has a table that cannot be read ({error}); P[state][action] must list "
            "(probability, next state, reward, terminated)."
        ) from error
    return build_environment(transitions, starts, step_limit=step_limit_of(env))


def step_limit_of(env: Any) -> int | None:
    """The steps after which `env` truncates an episode, if it does."""
    # `TimeLimit` shows its limit only through the spec, which an unregistered environment lacks.
    limits = []
    while env is not env.unwrapped:
        limits.append(vars(env).get("_max_episode_steps"))
        env = env.env
    return min(filter(None, limits), default=None)


def _transitions(table: Any) -> Iterator[Transition]:
    for state, actions in _numbered(table):
        for action, outcomes in _numbered(actions):
            # One next state can be listed twice, even with two different rewards.
            chances: dict[tuple[str, float, bool], float] = defaultdict(float)
            for chance, target, reward, terminated in outcomes:
                chances[str(int(target)), float(reward), bool(terminated)] += float(chance)
            for (target, reward, terminated), chance in chances.items():
                yield Transition(state, action, target, reward, chance, terminated)


def _numbered(items: Any) -> Iterator[tuple[str, Any]]:
    """The entries of a mapping from integers, or of a sequence, with their numbers as text."""
    pairs = items.items() if hasattr(items, "items") else enumerate(items)
    return ((str(int(number)), item) for number, item in pairs)
