"""Named tuples that kernels pass by reference.

numba hands a function each array as seven or more words, and a tuple as all of its members. The
simulator's tuples hold a hundred arrays, and copying those would be most of its code.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import (
    AttributeTemplate,
    infer_getattr,
)
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from .vectors import PACKED, VECTOR
from .views import WORD, View, make_view


class Shared(types.Type):
    """The address of a tuple's words. `members` has the type and the first word of each."""

    def __init__(self, name: str, kinds: dict[str, Any]) -> None:
        self.members, self.words = {}, 0
        for field, kind in kinds.items():
            self.members[field] = kind, self.words
            self.words += _words(kind)
        super().__init__(f"{name}_{hashlib.sha256(str(kinds).encode()).hexdigest()[:8]}")


def _words(kind: Any) -> int:
    """The room for a member, or 0 if it cannot be one."""
    if isinstance(kind, Shared | View):
        return kind.words if isinstance(kind, Shared) else 1 + kind.ndim
    numbers = getattr(kind, "types", (kind,))
    plain = all(isinstance(one, types.Integer | types.Float | types.Boolean) for one in numbers)
    return len(numbers) * plain


def shared[Class: type](cls: Class) -> Class:
    """Pass a named tuple by reference, if it holds only numbers, contiguous arrays and others that
    are shared. The reference lasts as long as the call from Python."""

    @typeof_impl.register(cls)
    def kind_of(value: Any, _: Any) -> Any:
        kinds: list[Any] = [numba.typeof(member) for member in value]
        light = [
            View(VECTOR if member.dtype == PACKED else kind.dtype, kind.ndim)
            if getattr(kind, "layout", "") == "C"
            else kind
            for member, kind in zip(value, kinds, strict=True)
        ]
        if all(map(_words, light)):
            return Shared(cls.__name__, dict(zip(value._fields, light, strict=True)))
        return types.BaseTuple.from_types(kinds, cls)

    return cls


@register_model(Shared)
class _SharedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Shared) -> None:
        super().__init__(manager, kind, WORD.as_pointer())

    def as_data(self, builder: Any, value: Any) -> Any:
        raise TypeError("A shared tuple cannot be kept, as by a generator, past its call.")


def _word(builder: Any, words: Any, place: int, kind: Any = WORD) -> Any:
    return builder.bitcast(builder.gep(words, [WORD(place)], inbounds=True), kind.as_pointer())


def _leaves(kind: Shared, given: Any, first: int, api: Any) -> Iterator[tuple[Any, Any, int]]:
    for position, (member, place) in enumerate(kind.members.values()):
        item = api.tuple_getitem(given, position)
        if isinstance(member, Shared):
            yield from _leaves(member, item, first + place, api)
        else:
            yield member, item, first + place


@unbox(Shared)
def _unbox(kind: Shared, given: Any, c: Any) -> Any:
    builder, words = c.builder, cgutils.alloca_once(c.builder, WORD, kind.words)
    for member, item, place in _leaves(kind, given, 0, c.pyapi):
        if isinstance(member, View):
            array = types.Array(member.dtype, member.ndim, "C")
            parts = c.context.make_helper(builder, array, c.unbox(array, item).value)
            shape = [builder.extract_value(parts.shape, axis) for axis in range(member.ndim)]
            value = make_view(builder, parts.data, shape)
        else:
            value = c.unbox(member, item).value
        builder.store(value, _word(builder, words, place, value.type))
    return NativeValue(words, is_error=c.pyapi.c_api_error())


@infer_getattr
class _Members(AttributeTemplate):
    key = Shared

    def generic_resolve(self, kind: Shared, name: str) -> Any:
        return kind.members.get(name, [None])[0]


@lower_getattr_generic(Shared)
def _member(context: Any, builder: Any, kind: Shared, words: Any, name: str) -> Any:
    member, place = kind.members[name]
    if isinstance(member, Shared):
        return _word(builder, words, place)
    value = builder.load(_word(builder, words, place, context.get_value_type(member)))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
