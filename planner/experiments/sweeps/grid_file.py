"""Read a sweep file, and multiply its environments, scenarios and attacks out into cells."""

import glob
import itertools
import math
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ....models.environment_options import EnvironmentOptions
from ....models.errors import InputError, UserCodeError, as_keywords
from ....models.generators.graphs import check_recipe
from ....models.generators.recipe import Recipe
from ....models.options import Spec, refuse_unknown, spec_of
from ....models.readers import load_environment
from ....models.readers.text import read_text
from ....models.scenario import Victim
from .cells import SETTINGS, Cell, Setting, Subject
from .entrants import read_attacks, read_learners

MAX_CELLS = 200_000

TomlTable = Mapping[str, Any]

_PARTS = ("files", "generators", "scenarios", "attacks")
_SINGULAR = {part.removesuffix("s"): part for part in _PARTS}
_COUNT = Spec(int, "Graphs drawn, with seeds that follow each other.", least=1)
_GENERATOR = {declared.name: spec_of(declared) for declared in fields(Recipe)} | {"count": _COUNT}


def read_grid(
    file: Path, outputs: Collection[Path] = (), learners: Sequence[str] = ()
) -> list[Cell]:
    """The cells of a TOML file. Patterns in it never match the `outputs` or the file itself."""
    text = read_text(file)
    with _within(str(file)):
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"This is not valid TOML ({error}). Write each setting as name = value, with text "
                "in straight quotes, a Windows path in single ones, and numbers as in 0.5."
            ) from error
        return grid_cells(
            document, file.parent, {name.resolve() for name in (file, *outputs)}, learners
        )


def grid_cells(
    document: TomlTable,
    folder: Path = Path(),
    ignored: Collection[Path] = (),
    learners: Sequence[str] = (),
) -> list[Cell]:
    """Every environment under every scenario and attack. File names are relative to `folder`.

    Any `learners` stand in for the document's own, whose code is then not run.
    """
    shared = _keys(document, [*_PARTS, *SETTINGS])
    files, generators, scenarios, attacks = (shared.pop(part, None) for part in _PARTS)
    attacks = read_attacks(_values("attacks", attacks, "planner"), folder)
    paths = {
        label: (source, name)
        for name in _values("files", files)
        for label, source in _find(name, folder, ignored)
    }
    drawn = [_axes(table, _GENERATOR) for table in _tables("generators", generators)]
    varied = [
        _axes(shared, SETTINGS) | _axes(table, SETTINGS)
        for table in _tables("scenarios", scenarios) or [{}]
    ]
    if learners:
        varied = [_suited(axes, learner) for learner in learners for axes in varied]
    else:
        for axes in varied:
            if "learner" in axes:
                axes["learner"] = read_learners(axes["learner"], folder)
    if not paths and not drawn:
        raise InputError('There is no environment; add files = ["graph.csv"] or [[generators]].')
    graphs = len(paths) + sum(_size(axes) * _take_count(dict(axes)) for axes in drawn)
    if (size := graphs * sum(map(_size, varied)) * len(attacks)) > MAX_CELLS:
        raise InputError(f"The grid has {size:,} cells, past the limit of {MAX_CELLS:,}; split it.")

    settings = [Setting.of(point) for axes in varied for point in _points(axes)]
    subjects = [_read(label, *found, settings) for label, found in paths.items()]
    subjects += [[Subject(r.kind, r)] * len(settings) for axes in drawn for r in _recipes(axes)]
    cells = (
        Cell(subject, setting, attack, own=own)
        for row in subjects
        for subject, setting in zip(row, settings, strict=True)
        for attack, own in attacks.items()
    )
    return list({(c.subject.name, c.setting.values["score"], c.key): c for c in cells}.values())


def _suited(axes: dict[str, list[Any]], learner: str) -> dict[str, list[Any]]:
    """The axes with another learner, and without the settings that it would refuse."""
    kind = Victim(learner=learner).kind
    refused = ["alpha"] * (not kind.takes_alpha) + ["explore"] * (kind.model is None)
    return {k: values for k, values in axes.items() if k not in refused} | {"learner": [learner]}


@contextmanager
def _within(place: str) -> Iterator[None]:
    """Name the file in an error, and spell options as the file does."""
    try:
        yield
    except UserCodeError:
        raise
    except InputError as error:
        raise InputError(f"{place}: {as_keywords(str(error))}") from error


def _keys(table: TomlTable, known: Collection[str]) -> dict[str, Any]:
    """`table`, with `Time-Limit` read as `time_limit` and `scenario` as `scenarios`."""
    cleaned: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        name = _SINGULAR.get(name, name)
        if name in cleaned:
            raise InputError(f"{name} is given twice; keep one.")
        if name in _PARTS and name not in known:
            raise InputError(f"{name} is inside a [table]; move it above the first one.")
        cleaned[name] = value
    refuse_unknown(cleaned, known)
    return cleaned


def _values(name: str, value: Any, *default: Any) -> list[Any]:
    if value is None:
        return list(default)
    if value == [] and name not in ("files", "generators"):
        raise InputError(f"{name} is an empty list; give a value, or drop the line.")
    return value if isinstance(value, list) else [value]


def _tables(name: str, value: Any) -> list[TomlTable]:
    tables = _values(name, value)
    if not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{name} is not a table; write [[{name}]], with its settings below.")
    return tables


def _axes(table: TomlTable, known: Mapping[str, Spec]) -> dict[str, list[Any]]:
    """Each key's values. `protect` and `terminal` take lists, so their axes have two levels."""
    axes = {}
    for name, value in _keys(table, known).items():
        nested = isinstance(value, list) and any(isinstance(item, list) for item in value)
        values = [value] if known[name].kind is tuple and not nested else _values(name, value)
        axes[name] = [_unquoted(item, known[name]) for item in values]
    return axes


def _unquoted(value: Any, spec: Spec) -> Any:
    """A number or a truth value that was put in quotes, where no text is wanted."""
    if isinstance(value, str) and spec.kind in (bool, int, float):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {value.lower()}")["value"]
    return value


def _size(axes: TomlTable) -> int:
    return math.prod(map(len, axes.values()))


def _points(axes: TomlTable) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))


def _take_count(axes: dict[str, list[Any]]) -> int:
    counts = axes.pop("count", [1])
    return _COUNT.clean("count", counts[0] if len(counts) == 1 else counts)


def _recipes(axes: dict[str, list[Any]]) -> Iterator[Recipe]:
    count = _take_count(axes)
    for point in _points(axes):
        check_recipe(first := Recipe(**point))
        yield from (replace(first, seed=first.seed + step) for step in range(count))


def _find(name: Any, folder: Path, ignored: Collection[Path]) -> list[tuple[str, str | Path]]:
    """The label and the source of each environment that a name or a pattern stands for."""
    if not isinstance(name, str) or "\0" in name:
        raise InputError(f"files holds {name!r}; give each file's name in quotes.")
    if name.startswith(("example:", "gym:")):
        return [(name, name)]
    pattern = os.path.expanduser(name)
    if os.path.isfile(folder / pattern):
        return [(name, (folder / pattern).absolute())]
    found = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    paths = {label: (folder / label).absolute() for label in found}
    kept = [
        (k, path) for k, path in paths.items() if path.is_file() and path.resolve() not in ignored
    ]
    if not kept:
        raise InputError(f"No file matches {name!r}; name it from the sweep file's own folder.")
    return list(kept)


def _read(label: str, source: str | Path, pattern: str, settings: list[Setting]) -> list[Subject]:
    """The file under each setting. It is read now, so that workers need no file system and a
    later edit cannot reach a cell. One that cannot be read fails its own cells only."""
    known: dict[EnvironmentOptions, Subject] = {}
    for options in {setting.reading for setting in settings}:
        try:
            known[options] = Subject(label, load_environment(source, **vars(options)), pattern)
        except InputError as error:
            known[options] = Subject(label, str(error), pattern)
    return [known[setting.reading] for setting in settings]
