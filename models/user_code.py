"""Load a class that the user names, and report what goes wrong inside it."""

import contextlib
import importlib.util
import itertools
import os
import re
import sys
import traceback
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from .errors import InputError, UserCodeError
from .jit.classes import jit_methods

_NAMED = re.compile(r"(.+\.py):(\w+)")


def split_class_name(text: str) -> tuple[Path, str] | None:
    """The parts of `FILE.py:NAME`, or None for any other text."""
    found = _NAMED.fullmatch(text.strip())
    return (Path(found[1]).expanduser(), found[2]) if found else None


def load_class(text: str) -> Any:
    """Run the file of `FILE.py:NAME`, as a script that can import its neighbours."""
    file, name = split_class_name(text) or (Path(text), "")
    if not file.is_file():
        raise InputError(f"There is no file {str(file)!r}; name a class as FILE.py:NAME.")
    module = _module(file.resolve(), file.read_bytes())
    if not hasattr(module, name):
        raise InputError(f"{file} defines no {name!r}; name a class in it as FILE.py:NAME.")
    return getattr(module, name)


@lru_cache(maxsize=16)
def _module(file: Path, content: bytes) -> Any:
    """It leaves `sys.modules` again, so that its classes reach other processes whole."""
    spec = importlib.util.spec_from_file_location(f"_user_{file.stem}", file)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent))
    try:
        exec(compile(content, file, "exec"), vars(module))
    except Exception as error:
        raise user_error(error, f"{file} could not be loaded") from error
    finally:
        del sys.modules[spec.name]
    return module


def check_methods(given: Any, role: str, methods: Sequence[str]) -> None:
    """Refuse what is not a class with these methods."""
    if not isinstance(given, type):
        raise InputError(f"The {role} is an object of type {type(given).__name__}; give its class.")
    compiled = jit_methods(given)
    if missing := [name for name in methods if not hasattr(given, name) and name not in compiled]:
        raise InputError(
            f"The {role} {given.__name__} has no method {missing[0]}; "
            f"it needs {', '.join(methods)}."
        )


def user_error(error: BaseException, place: str) -> UserCodeError:
    """An error that shows where, and the traceback from the user's own code on."""
    ours = str(Path(__file__).parents[1])
    told = traceback.TracebackException.from_exception(error)
    skipped = tuple(os.path.join(ours, part) for part in ("models", "simulator"))
    skipped += (contextlib.__file__,)
    told.stack[:] = itertools.dropwhile(
        lambda frame: frame.filename.startswith(skipped), told.stack
    )
    return UserCodeError(f"{place}:\n{''.join(told.format()).rstrip()}")
