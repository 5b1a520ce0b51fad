"""Look into a numba jitclass, without loading numba."""

from typing import Any


def is_compiled(given: Any) -> bool:
    """Whether a class is a numba jitclass."""
    return bool(jit_methods(given))


def jit_methods(given: Any) -> dict[str, Any]:
    """The methods of a numba jitclass, by name. Any other class has none."""
    return getattr(getattr(given, "class_type", None), "jit_methods", {})


def jit_contents(cls: Any) -> list[Any]:
    """All that a jitclass's behaviour depends on."""
    kind = cls.class_type
    return [repr(kind.struct), kind.jit_methods, kind.jit_props, kind.jit_static_methods]
