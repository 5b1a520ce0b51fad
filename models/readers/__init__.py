"""Turn a file, an example's name or another library's object into an `Environment`."""

import gc
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..building import build_environment, with_slip
from ..environment import Environment
from ..environment_options import EnvironmentOptions
from ..errors import InputError
from ..options import refuse_unknown
from .assembly import environment_of
from .documents import read_document, read_json
from .frames import read_frame
from .graphs import read_graphml, read_networkx
from .gym import gym_name, make_gym, read_gym
from .maze import looks_like_maze, read_maze
from .npz import read_npz
from .table import find_header, read_table
from .text import open_file, read_text

if TYPE_CHECKING:
    from gymnasium import Env
    from networkx import DiGraph
    from pandas import DataFrame

type _Held = Sequence[Any] | Mapping[Any, Any] | DataFrame | DiGraph[Any] | Env[Any, Any]
type Source = Environment | str | PathLike[str] | _Held

EXAMPLES = Path(__file__).parents[2] / "examples"

_BY_SUFFIX = {".csv": "table", ".tsv": "table", ".json": "json", ".graphml": "graphml"}
_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_BY_OPENING = {"{": "json", "[": "json", "<": "graphml"}
_FORMATS = (
    "a table (CSV) with a header such as state,action,next_state,probability,reward or "
    "source,target,reward; JSON with transitions, a node-link graph or a table P[state][action]; "
    ".npz with arrays P and R; GraphML; or a maze"
)


def load_environment(source: Source, **options: Any) -> Environment:
    """Read `source`, with the `EnvironmentOptions`."""
    refuse_unknown(options, EnvironmentOptions.names())
    settings = EnvironmentOptions(**options)
    with _collector_paused():
        environment = _read(source, settings)
    if settings.discount is not None:
        environment = replace(environment, discount=settings.discount)
    if settings.max_steps is not None:
        environment = replace(environment, step_limit=settings.max_steps)
    return with_slip(environment, settings.slip) if settings.slip else environment


def examples() -> dict[str, Path]:
    """The bundled environments, by name."""
    files = sorted(EXAMPLES.iterdir())
    return {file.stem: file for file in files if file.suffix in (".csv", ".json", ".txt")}


def _read(source: Source, options: EnvironmentOptions) -> Environment:
    if isinstance(source, Environment):
        return _rebuilt(source, options)
    if not isinstance(source, str | PathLike):
        return _from_object(source, options)
    name = fspath(source)
    if name.startswith("gym:"):
        with make_gym(name.removeprefix("gym:")) as made:
            return _from_object(made, options)
    path = _example(name.removeprefix("example:")) if name.startswith("example:") else Path(name)
    if path.suffix.lower() == ".npz":
        with open_file(path) as file, _naming(name):
            return environment_of(read_npz(file, options.axes), options)
    text = read_text(path)
    with _naming(name):
        return _parse(text, path.suffix.lower(), options)


def _rebuilt(environment: Environment, options: EnvironmentOptions) -> Environment:
    if options.start is None and not options.terminal:
        return environment
    return build_environment(
        environment.transitions(),
        environment.start_distribution() if options.start is None else options.start,
        environment.discount,
        environment.step_limit,
        environment.layout,
        terminal=options.terminal,
    )


def _from_object(source: Any, options: EnvironmentOptions) -> Environment:
    """Other libraries' objects are known by their attributes, so that none need be imported."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        name, read = "The DataFrame", read_frame
    elif hasattr(source, "unwrapped"):
        name, read = gym_name(source), partial(read_gym, start=options.start)
    elif hasattr(source, "is_directed"):
        name, read = "The networkx graph", read_networkx
    elif issubclass(type(source), Mapping | list | tuple):
        name, read = f"The {type(source).__name__}", partial(read_document, axes=options.axes)
    else:
        raise InputError(
            f"The environment is of type {type(source).__name__}; give a file name, example:NAME, "
            "gym:ID, a pair of arrays (P, R), a table P[state][action], a DataFrame, a "
            "networkx.DiGraph or a Gymnasium environment."
        )
    with _naming(name):
        return environment_of(read(source), options)


def _example(name: str) -> Path:
    known = examples()
    found = known.get(Path(name.strip().lower().replace("_", "-")).stem)
    if found is None:
        raise InputError(f"There is no example {name!r}; choose one of {', '.join(known)}.")
    return found


def _parse(text: str, suffix: str, options: EnvironmentOptions) -> Environment:
    """The suffix tells the format, and where it does not, the text does."""
    text = _FENCE.sub("", text) if "```" in text else text
    opening = text.lstrip()[:1]
    if not opening:
        raise InputError("the file is empty; give a graph, an MDP or a maze.")
    kind = _BY_SUFFIX.get(suffix) or _BY_OPENING.get(opening)
    if kind == "json":
        return environment_of(read_json(text, options.axes), options)
    if kind == "graphml":
        return environment_of(read_graphml(text), options)
    if kind == "table" or find_header(text):
        return environment_of(read_table(text), options)
    if looks_like_maze(text):
        return read_maze(text, options.start, options.terminal)
    raise InputError(f"the format is not one that poisonplan reads; give {_FORMATS}.")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, and looking for some doubles its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
