"""Turn a file, an example's name or a networkx graph into an `Environment`."""

import csv
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..building import build_environment, with_slip
from ..environment import Environment, Transition
from ..options import refuse_unknown
from ..scenario import EnvironmentOptions

if TYPE_CHECKING:
    from networkx import DiGraph

Source: TypeAlias = "Environment | str | PathLike[str] | DiGraph[Any]"

EXAMPLES = Path(__file__).parents[2] / "examples"


def load_environment(source: Source, **options: Any) -> Environment:
    """Read `source`, with the options `discount`, `start`, `slip` and `max_steps`."""
    refuse_unknown(options, EnvironmentOptions.names())
    settings = EnvironmentOptions(**options)
    environment = _read(source, settings.start)
    if settings.discount is not None:
        environment = replace(environment, discount=settings.discount)
    if settings.max_steps is not None:
        environment = replace(environment, step_limit=settings.max_steps)
    return with_slip(environment, settings.slip) if settings.slip else environment


def _read(source: Source, start: str | None) -> Environment:
    if isinstance(source, Environment):
        if start is None:
            return source
        return build_environment(
            source.transitions(), start, source.discount, source.step_limit, source.layout
        )
    name = str(source)
    if name.startswith("gym:"):
        from .gym import read_gym

        return read_gym(name.removeprefix("gym:"), start)
    path = EXAMPLES / f"{name[8:]}.csv" if name.startswith("example:") else Path(name)
    with path.open() as file:
        rows = list(csv.reader(file))[1:]
    return build_environment((Transition(s, t, t, float(r)) for s, t, r in rows), start)
