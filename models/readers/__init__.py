"""Turn a file, an example's name or a networkx graph into an `Environment`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..building import build_environment, with_slip
from ..environment import Environment
from ..environment_options import EnvironmentOptions
from ..errors import InputError
from ..options import refuse_unknown
from .documents import read_json
from .graphs import read_graphml, read_networkx
from .maze import read_maze
from .records import environment_of
from .table import find_header, read_table
from .text import read_text

if TYPE_CHECKING:
    from gymnasium import Env
    from networkx import DiGraph

Source: TypeAlias = "Environment | str | PathLike[str] | DiGraph[Any] | Env[Any, Any]"

EXAMPLES = Path(__file__).parents[2] / "examples"

_BY_SUFFIX = {".csv": read_table, ".tsv": read_table, ".json": read_json, ".graphml": read_graphml}
_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_BY_OPENING = {"{": read_json, "[": read_json, "<": read_graphml}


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


def examples() -> dict[str, Path]:
    """The bundled environments, by name."""
    files = sorted(EXAMPLES.iterdir())
    return {file.stem: file for file in files if file.suffix in (".csv", ".json", ".txt")}


def _read(source: Source, start: str | None) -> Environment:
    if isinstance(source, Environment):
        if start is None:
            return source
        return build_environment(
            source.transitions(), start, source.discount, source.step_limit, source.layout
        )
    if not isinstance(source, str | PathLike):
        foreign: Any = source
        if hasattr(foreign, "unwrapped"):
            from .gym import from_gym

            return from_gym(foreign, start)
        if not hasattr(foreign, "is_directed"):
            raise InputError(
                f"The environment is of type {type(source).__name__}; give a file name, "
                "example:NAME, gym:ID, a networkx.DiGraph or a Gymnasium environment."
            )
        with _naming("The networkx graph"):
            return environment_of(read_networkx(foreign), start)
    name = fspath(source)
    if name.startswith("gym:"):
        from .gym import read_gym

        return read_gym(name.removeprefix("gym:"), start)
    path = _example(name.removeprefix("example:")) if name.startswith("example:") else Path(name)
    text = read_text(path)
    with _naming(name):
        return _parse(text, path.suffix.lower(), start)


def _example(name: str) -> Path:
    known = examples()
    found = known.get(Path(name.strip().lower().replace("_", "-")).stem)
    if found is None:
        raise InputError(f"There is no example {name!r}; choose one of {', '.join(known)}.")
    return found


def _parse(text: str, suffix: str, start: str | None) -> Environment:
    """The suffix tells the format, and where it does not, the text does."""
    text = _FENCE.sub("", text) if "```" in text else text
    opening = text.lstrip()[:1]
    if not opening:
        raise InputError("the file is empty; give a graph, an MDP or a maze.")
    reader = _BY_SUFFIX.get(suffix) or _BY_OPENING.get(opening)
    if reader is None and find_header(text) is None:
        return read_maze(text, start)
    return environment_of((reader or read_table)(text), start)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
