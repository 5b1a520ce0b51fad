"""Arrays as kernels see them in a `shared` tuple: an address and a shape, and nothing else.

An access is then a few instructions, where one of numba's own arrays gives LLVM dozens to remove.
"""

import operator
from typing import Any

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
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
)

from .vectors import VECTOR

WORD = ir.IntType(64)
_types_calls_of: Any = infer_global


class View(types.Type):
    """A C-contiguous array, as its address and its shape. It has `len`, `shape`, and indexing by
    integers that are not negative."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"View{ndim}_{dtype}")


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: View) -> None:
        super().__init__(
            manager, kind, ir.LiteralStructType([WORD.as_pointer(), *[WORD] * kind.ndim])
        )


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


def make_view(builder: Any, address: Any, shape: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(
        builder, [builder.bitcast(address, WORD.as_pointer()), *shape]
    )


def _indexed(kind: Any, index: Any) -> Any:
    """The type of `view[index]`, or None if that is not one of a view's."""
    places = getattr(index, "types", (index,))
    if isinstance(kind, View) and all(isinstance(place, types.Integer) for place in places):
        return View(kind.dtype, kind.ndim - len(places)) if kind.ndim > len(places) else kind.dtype
    return None


@_types_calls_of(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.int64(*args) if isinstance(args[0], View) else None


@_types_calls_of(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        found = _indexed(*args)
        return None if found is None else found(*args)


@_types_calls_of(operator.setitem)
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
    several = hasattr(index, "types")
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
    if dtype == VECTOR:
        access.align = 8  # An array that was copied or unpickled is aligned only for floats.
    if dtype != types.boolean:
        node = builder.module.add_metadata
        scalar = node([str(dtype), node(["poisonplan"]), WORD(0)])
        access.set_metadata("tbaa", node([scalar, scalar, WORD(0)]))
    return access


@lower_builtin(operator.getitem, View, types.Any)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    found, (address, shape) = signature.return_type, _address(context, builder, signature, args)
    if shape:
        return make_view(builder, address, shape)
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
