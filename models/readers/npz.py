"""Read a NumPy archive that holds P and R. Nothing in it is ever unpickled."""

import zipfile
import zlib
from dataclasses import replace
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from ..building import check_size
from ..errors import InputError
from .arrays import read_arrays
from .contents import Contents
from .fields import ARRAYS, SETTINGS, locate
from .text import listed, quoted

MAX_ARRAY_BYTES = 1_000_000_000
"""The most that an archive may unpack to: a dense P for 5,000 states and 4 actions fits."""

_SAVE = "save it with numpy.savez(name, P=P, R=R), from plain arrays of numbers"
_DAMAGE = (zipfile.BadZipFile, zlib.error, TokenError, EOFError, OSError, RuntimeError, MemoryError)
_FAULTS = (*_DAMAGE, ValueError, TypeError, OverflowError, SyntaxError)


def read_npz(file: BinaryIO, axes: str | None) -> Contents:
    try:
        archive = NpzFile(file, allow_pickle=False)
    except _FAULTS as error:
        raise InputError(f"it is not a NumPy archive; {_SAVE}.") from error
    with archive:
        _check_unpacked_size(archive.zip.infolist() if archive.zip else [])
        names = archive.files
        found = locate(names, {**ARRAYS, **SETTINGS})
        if not found.keys() >= ARRAYS.keys():
            raise InputError(f"it holds {listed(names) or 'nothing'}, not P and R; {_SAVE}.")
        moves, rewards = (names[found.pop(name)] for name in ARRAYS)
        contents = read_arrays(_member(archive, moves), _member(archive, rewards), axes)
        # The keys that nothing reads are left packed, and only their names are passed on.
        settings = dict.fromkeys(name for name in names if name not in (moves, rewards))
        for index in found.values():
            settings[names[index]] = _setting(_member(archive, names[index]))
    return replace(contents, settings=settings)


def _check_unpacked_size(members: list[zipfile.ZipInfo]) -> None:
    """For NumPy's two methods, `zipfile` stops unpacking at the size that the archive states."""
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(f"it is not packed as NumPy packs an archive; {_SAVE}.")
    if sum(member.file_size for member in members) > MAX_ARRAY_BYTES:
        raise InputError(
            f"it unpacks to more than the limit of {MAX_ARRAY_BYTES:,} bytes; give the outcomes "
            "as a table, or as sparse matrices in Python."
        )


def _member(archive: NpzFile, name: str) -> NDArray[Any]:
    try:
        return np.asarray(archive[name])
    except _FAULTS as error:
        raise InputError(
            f"{quoted(name)} is damaged, or holds Python objects, which are never loaded; {_SAVE}."
        ) from error


def _setting(array: NDArray[Any]) -> Any:
    """A value, or a list with at most one value for each state."""
    check_size(max((array.size, *array.shape)), 0)
    return array.squeeze().tolist()
