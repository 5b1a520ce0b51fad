"""Named tuples that kernels pass by reference, and the plain arrays in them.

numba hands a function each array as seven or more words, and a tuple as all of its members. The
simulator's tuples hold a hundred arrays, and copying those would be most of its code.
"""

import hashlib
import operator
from collections.abc import Iterator
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

_Class = TypeVar("_Class", bound=type)
_WORD = ir.IntType(64)


class View(types.Type):
    """A C-contiguous array, as its address and its shape. It has `len`, `shape`, and indexing by
    integers that are not negative."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"View{ndim}_{dtype}")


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
    numbers = tuple(kind) if isinstance(kind, types.BaseTuple) else (kind,)
    plain = all(isinstance(one, types.Integer | types.Float | types.Boolean) for one in numbers)
    return len(numbers) * plain


def shared(cls: _Class) -> _Class:
    """Pass a named tuple by reference, if it holds only numbers, contiguous arrays and others that
    are shared. The reference lasts as long as the call from Python."""

    @typeof_impl.register(cls)
    def kind_of(value: Any, _: Any) -> Any:
        kinds = [numba.typeof(member) for member in value]
        light = [
            View(kind.dtype, kind.ndim) if getattr(kind, "layout", "") == "C" else kind
            for kind in kinds
        ]
        if all(map(_words, light)):
            return Shared(cls.__name__, dict(zip(value._fields, light, strict=True)))
        return types.BaseTuple.from_types(kinds, cls)

    return cls


@register_model(Shared)
class _SharedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Shared) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())

    def as_data(self, builder: Any, value: Any) -> Any:
        raise TypeError("A shared tuple cannot be kept, as by a generator, past its call.")


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: View) -> None:
        super().__init__(
            manager, kind, ir.LiteralStructType([_WORD.as_pointer(), *[_WORD] * kind.ndim])
        )


def _word(builder: Any, words: Any, place: int, kind: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(words, [_WORD(place)], inbounds=True), kind.as_pointer())


def _leaves(kind: Shared, given: Any, first: int, api: Any) -> Iterator[tuple[Any, Any, int]]:
    for position, (member, place) in enumerate(kind.members.values()):
        item = api.tuple_getitem(given, position)
        if isinstance(member, Shared):
            yield from _leaves(member, item, first + place, api)
        else:
            yield member, item, first + place


@unbox(Shared)
def _unbox(kind: Shared, given: Any, c: Any) -> Any:
    builder, words = c.builder, cgutils.alloca_once(c.builder, _WORD, kind.words)
    for member, item, place in _leaves(kind, given, 0, c.pyapi):
        if isinstance(member, View):
            array = types.Array(member.dtype, member.ndim, "C")
            parts = c.context.make_helper(builder, array, c.unbox(array, item).value)
            shape = [builder.extract_value(parts.shape, axis) for axis in range(member.ndim)]
            value = _view(c.context, builder, member, parts.data, shape)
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


@infer_getattr
class _Shape(AttributeTemplate):
    key = View

    def resolve_shape(self, kind: View) -> Any:
        return types.UniTuple(types.int64, kind.ndim)


@lower_getattr_generic(View)
def _shape(context: Any, builder: Any, kind: View, view: Any, _: str) -> Any:
    return cgutils.pack_array(builder, _sizes(builder, kind, view))


def _sizes(builder: Any, kind: View, view: Any) -> list[Any]:
    return [builder.extract_value(view, 1 + axis) for axis in range(kind.ndim)]


def _view(context: Any, builder: Any, kind: View, address: Any, shape: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(
        builder, [builder.bitcast(address, _WORD.as_pointer()), *shape]
    )


def _indexed(kind: Any, index: Any) -> Any:
    """The type of `view[index]`, or None if that is not one of a view's."""
    places = tuple(index) if isinstance(index, types.BaseTuple) else (index,)
    if isinstance(kind, View) and all(isinstance(place, types.Integer) for place in places):
        return View(kind.dtype, kind.ndim - len(places)) if kind.ndim > len(places) else kind.dtype
    return None


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.int64(*args) if isinstance(args[0], View) else None


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        found = _indexed(*args)
        return None if found is None else found(*args)


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        found = _indexed(*args[:2])
        return None if found is None else types.none(*args[:2], found)


@lower_builtin(len, View)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list[Any]]:
    """Where `view[index]` begins, and the shape that is left."""
    (kind, index), (view, given) = signature.args[:2], args[:2]
    several = isinstance(index, types.BaseTuple)
    places = (
        zip(index, cgutils.unpack_tuple(builder, given), strict=True)
        if several
        else [(index, given)]
    )
    sizes, offset = _sizes(builder, kind, view), None
    for own, place in places:
        place, size = context.cast(builder, place, own, types.int64), sizes.pop(0)
        if context.enable_boundscheck:
            with builder.if_then(builder.icmp_unsigned(">=", place, size)):
                context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        offset = place if offset is None else builder.add(builder.mul(offset, size), place)
    for size in sizes:
        offset = builder.mul(offset, size)
    first = builder.bitcast(
        builder.extract_value(view, 0), context.get_data_type(kind.dtype).as_pointer()
    )
    return builder.gep(first, [offset], inbounds=True), sizes


def _apart(builder: Any, access: Any, dtype: Any) -> Any:
    """Say that arrays of different types never overlap. Another thread may set a flag."""
    if dtype != types.boolean:
        node = builder.module.add_metadata
        scalar = node([str(dtype), node(["poisonplan"]), _WORD(0)])
        access.set_metadata("tbaa", node([scalar, scalar, _WORD(0)]))
    return access


@lower_builtin(operator.getitem, View, types.Any)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    found, (address, shape) = signature.return_type, _address(context, builder, signature, args)
    if shape:
        return _view(context, builder, found, address, shape)
    return context.data_model_manager[found].from_data(
        builder, _apart(builder, builder.load(address), found)
    )


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    dtype, (address, _) = signature.args[2], _address(context, builder, signature, args)
    _apart(
        builder,
        builder.store(context.data_model_manager[dtype].as_data(builder, args[2]), address),
        dtype,
    )
    return context.get_dummy_value()
