"""A digest of a user's class, which changes whenever what the class does may have changed.

It is taken from the live class, not from its source: a notebook's class has no source, classes from
one factory share theirs, and a file may have been edited since it was imported. It covers the
class's bases, and the functions, modules and values that its methods name. Libraries count by name.
"""

import hashlib
import io
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, TypeVar

from ....models.jit.classes import is_compiled, jit_contents

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_OURS = __name__.partition(".")[0]
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__dataclass_fields__", "__dataclass_params__", "__static_attributes__"}
_BOOKKEEPING |= {"__annotations__", "__annotations_cache__", "__classdictcell__"}
"""What Python adds to a class, which says nothing more about what it does."""


def fingerprint(given: type) -> str:
    """A class that holds what cannot be read, such as a lock, gets a new digest each time."""
    data = io.BytesIO()
    try:
        _Reader(data, given.__module__).dump(given)
    except Exception:
        return uuid.uuid4().hex
    return hashlib.sha256(data.getvalue()).hexdigest()


class _Reader(pickle.Pickler):
    """Writes users' code out by value. Nothing reads it back."""

    def __init__(self, file: io.BytesIO, home: str) -> None:
        super().__init__(file)
        self.fast = True  # Equal values then give equal bytes, whether or not they are shared.
        self._home, self._seen = home.partition(".")[0], set[int]()

    def reducer_override(self, obj: Any) -> Any:
        parts = None if obj is list else self._parts(obj)
        return NotImplemented if parts is None else (list, (parts,))

    def _parts(self, found: Any) -> list[Any] | None:
        if isinstance(found, CodeType):
            constants = [
                sorted(map(repr, c)) if type(c) is frozenset else c for c in found.co_consts
            ]
            return [found.co_code, constants, found.co_names]
        if isinstance(found, TypeVar) or getattr(found, "__name__", None) == "__annotate__":
            return []  # Types change nothing that a class does.
        if isinstance(found, type | FunctionType | ModuleType):
            module = found.__name__ if isinstance(found, ModuleType) else found.__module__
            if not (is_compiled(found) or self._is_users(module)) or id(found) in self._seen:
                return [module, found.__name__]
            self._seen.add(id(found))
            return [found.__name__, *_contents(found)]
        if isinstance(found, property):
            return [found.fget, found.fset]
        if isinstance(found, MappingProxyType):
            return list(found.items())
        # Static and class methods, cached functions and numba's all wrap a plain function.
        return [found.__wrapped__] if hasattr(found, "__wrapped__") else None

    def _is_users(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        if package == self._home:
            return True
        if package == _OURS or package in sys.stdlib_module_names:
            return False
        return not (getattr(sys.modules.get(package), "__file__", "") or "").startswith(_LIBRARIES)


def _contents(found: Any) -> list[Any]:
    if isinstance(found, ModuleType):
        return [item for item in vars(found).items() if not item[0].startswith("__")]
    if isinstance(found, FunctionType):
        named = {n: found.__globals__[n] for n in _names(found.__code__) if n in found.__globals__}
        closed = [cell.cell_contents for cell in found.__closure__ or ()]
        return [found.__code__, found.__defaults__, found.__kwdefaults__, closed, named]
    if is_compiled(found):
        return jit_contents(found)
    return [found.__bases__, *(item for item in vars(found).items() if item[0] not in _BOOKKEEPING)]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
