"""Read the transition table of a Gymnasium environment."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from inspect import getattr_static
from numbers import Real
from types import ModuleType
from typing import Any

from ..errors import InputError
from .contents import Contents
from .fields import SETTINGS
from .nested import entries, read_nested

_HARMLESS = {
    "Wrapper",
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "Autoreset",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "HumanRendering",
}
"""Gymnasium's wrappers that pass on actions, observations and rewards as they are."""
_STARTS = ("initial_state_distrib", "isd", "initial_state_distribution")


def import_gymnasium() -> ModuleType:
    """The optional library, or an error that says how to install it."""
    try:
        import gymnasium
    except ImportError as error:
        raise InputError(
            "Gymnasium is not installed; add the extra with `pip install 'poisonplan[gym]'`."
        ) from error
    return gymnasium


def make_gym(name: str) -> Any:
    """The environment that is registered as `name`."""
    gymnasium = import_gymnasium()
    if ":" in name and "" not in sys.path:  # The module may lie in the working folder.
        sys.path.append("")
    try:
        with warnings.catch_warnings(record=True):
            return gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make gym:{name}: {str(error).rstrip('.')}. Give the id of an environment "
            "with a transition table, such as gym:FrozenLake-v1."
        ) from error


def gym_name(env: Any) -> str:
    spec = getattr(env.unwrapped, "spec", None)
    return f"gym:{spec.id}" if spec else type(env.unwrapped).__name__


def read_gym(env: Any, start: str | None) -> Contents:
    """The table `P`, starts, discount and step limit of a Gymnasium environment object."""
    layers = list(layers_of(env))
    holder = _table_holder(layers)
    if getattr(holder, "fickle_passenger", False):
        raise InputError("it leaves `fickle_passenger` out of its table; turn that off.")
    # `TimeLimit` shows its limit only through the spec, which an unregistered environment lacks.
    limits = [vars(layer).get("_max_episode_steps") for layer in layers[:-1]]
    settings: dict[str, Any] = {"step_limit": min(filter(None, limits), default=None)}
    if (name := own_attribute(holder, SETTINGS["discount"])) and isinstance(
        getattr(holder, name), Real
    ):
        settings["discount"] = getattr(holder, name)
    if start is None:
        settings["start"] = _starts(layers)
    return replace(read_nested(holder.P), settings=settings, generated=True)


def layers_of(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    while env is not env.unwrapped and hasattr(env, "env"):
        yield env
        env = env.env
    yield env


def _table_holder(layers: list[Any]) -> Any:
    """The layer whose `P` says what the outermost one does."""
    for depth, layer in enumerate(layers, 1):
        # A wrapper that only repeats the table inside it says nothing of what it does itself.
        inner = (each.P for each in layers[depth:] if own_attribute(each, ["P"]))
        if own_attribute(layer, ["P"]) and not any(_same(layer.P, table) for table in inner):
            return layer
        if layer is not layers[-1] and not (_harmless(layer.step) and _harmless(layer.reset)):
            raise InputError(
                f"its wrapper {type(layer).__name__} may change the rewards, actions, observations "
                "or moves in the table; give the wrapper its own table `P`, or pass "
                "`env.unwrapped` for the environment without it."
            )
    raise InputError(
        "it has no transition table (`env.unwrapped.P`); use an environment that has one, such as "
        "gym:FrozenLake-v1, or write the MDP as a JSON file."
    )


def _starts(layers: list[Any]) -> dict[Any, Any]:
    for layer in layers:
        if name := own_attribute(layer, _STARTS):
            try:
                return dict(entries(getattr(layer, name)))
            except TypeError as error:
                raise InputError(f"`{name}` must give the chance of each state.") from error
        if not _harmless(layer.reset):
            break
    raise InputError("it has no `initial_state_distrib` or `isd`; name the start with --start.")


def own_attribute(layer: Any, names: Sequence[str]) -> str | None:
    """The first of `names` that `layer` has itself, and not by asking the layer inside it."""
    return next((name for name in names if getattr_static(layer, name, None) is not None), None)


def _same(table: Any, other: Any) -> bool:
    return table is other or read_nested(table).columns == read_nested(other).columns


def _harmless(method: Any) -> bool:
    library = str(getattr(method, "__module__", "")).partition(".")[0]
    owner = getattr(method, "__qualname__", "").partition(".")[0]
    return library in ("gymnasium", "gym") and owner in _HARMLESS
