"""SIMD vectors of floats, for kernels that work on several blocks of a run at once.

A vector has the arithmetic of a float, entry by entry, and a number beside it counts for every
entry. The functions here take a float as a vector of one entry, so one source compiles for both.
LLVM splits a vector that is wider than the machine's.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

WIDTH = 8
"""Most runs have one to three times so many blocks."""
PACKED = np.dtype([("entries", float, WIDTH)])
"""An array of this type holds vectors, for a kernel that gets it in a `shared` tuple."""

_FLOATS, _WORDS = (ir.VectorType(kind, WIDTH) for kind in (ir.DoubleType(), ir.IntType(64)))
_PLACE, _FUSED = ir.IntType(32), ("contract",)
_types_calls_of: Any = infer_global


class _Wide(types.Type):
    """`WIDTH` values of the type `single`. A variable that may hold one always holds one."""

    def __init__(self, name: str, single: Any, entry: Any) -> None:
        self.single, self.machine = single, ir.VectorType(entry, WIDTH)
        super().__init__(name)

    def unify(self, typingctx: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number | types.Boolean) else None


VECTOR = _Wide("vector", types.float64, ir.DoubleType())
_MASK = _Wide("mask", types.boolean, ir.IntType(1))
"""What comparing two vectors gives."""


@register_model(_Wide)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Wide) -> None:
        super().__init__(manager, kind, kind.machine)


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _picked(builder: Any, first: Any, second: Any, places: Any) -> Any:
    """The entries at these `places` of two vectors, laid end to end."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_PLACE, WIDTH), places))


@lower_cast(types.Number, _Wide)
@lower_cast(types.Boolean, _Wide)
def _broadcast(context: Any, builder: Any, kind: Any, wide: _Wide, value: Any) -> Any:
    single = context.cast(builder, value, kind, wide.single)
    first = builder.insert_element(wide.machine(None), single, _PLACE(0))
    return _picked(builder, first, first, [0] * WIDTH)


def _define(
    function: Any, build: Callable[..., Any], gives: Any = VECTOR, on: Any = VECTOR
) -> None:
    """Let `function` take vectors, and `build` its instructions."""

    def generic(_: Any, args: Any, __: Any) -> Any:
        return gives(*[on] * len(args)) if on in args else None

    _types_calls_of(function)(type("_Typing", (AbstractTemplate,), {"generic": generic}))
    lower_builtin(function, types.VarArg(on))(lambda _, builder, __, args: build(builder, *args))


def _builtin(name: str, builder: Any, *args: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(args))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), args
    )


def _compared(sign: str, builder: Any, first: Any, second: Any) -> Any:
    return builder.fcmp_ordered(sign, first, second)


def _extreme(sign: str, builder: Any, found: Any, *others: Any) -> Any:
    for other in others:
        found = builder.select(_compared(sign, builder, other, found), other, found)
    return found


def _muladd(builder: Any, factor: Any, other: Any, term: Any) -> Any:
    """Only vectors are fused, so that a float's result is that of plain arithmetic."""
    flags = _FUSED if term.type == _FLOATS else ()
    return builder.fadd(builder.fmul(factor, other, flags=flags), term, flags=flags)


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ times Taylor's series of the rest, to 13 digits. LLVM's own goes entry by entry."""
    x = _extreme("<", builder, _extreme(">", builder, x, _all(-700.0)), _all(700.0))
    rounder = 1.5 * 2.0**52  # Adding it leaves a whole number in the lowest bits.
    rounded = _muladd(builder, x, _all(1 / math.log(2)), _all(rounder))
    rest = _muladd(builder, builder.fsub(rounded, _all(rounder)), _all(-math.log(2)), x)
    series = _all(1 / math.factorial(11))
    for power in range(10, -1, -1):
        series = _muladd(builder, series, rest, _all(1 / math.factorial(power)))
    exponent = builder.shl(builder.bitcast(rounded, _WORDS), _all(52, _WORDS))
    return builder.bitcast(builder.add(builder.bitcast(series, _WORDS), exponent), _FLOATS)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _form in (_name, f"i{_name}"):
        _define(
            getattr(operator, _form), partial(getattr(ir.IRBuilder, _instruction), flags=_FUSED)
        )
for _name, _sign in (("lt", "<"), ("gt", ">"), ("ge", ">="), ("eq", "=="), ("ne", "!=")):
    _define(getattr(operator, _name), partial(_compared, _sign), _MASK)
for _function, _name in ((abs, "fabs"), (math.sqrt, "sqrt"), (math.copysign, "copysign")):
    _define(_function, partial(_builtin, _name))
_define(operator.and_, ir.IRBuilder.and_, _MASK, _MASK)
_define(operator.neg, ir.IRBuilder.fneg)
_define(max, partial(_extreme, ">"))
_define(min, partial(_extreme, "<"))
_define(math.exp, _exp)
_define(float, lambda _, vector: vector)


def _generated(signature: Any, build: Callable[..., Any]) -> Any:
    return signature, lambda _, builder, __, args: build(builder, *args)


def _widest(*kinds: Any) -> Any:
    return VECTOR if VECTOR in kinds else types.float64


def _where(context: Any, holds: Any, chosen: Any, other: Any) -> Any:
    kind = VECTOR if holds == _MASK else context.unify_types(chosen, other)

    def build(builder: Any, *args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return _generated(kind(holds, kind, kind), build)


where: Any = intrinsic(_where)
"""`chosen if holds else other`, entry by entry and with no branch. Both are worked out."""


def _anywhere(_: Any, holds: Any) -> Any:
    bits = ir.IntType(WIDTH if holds == _MASK else 1)
    return _generated(
        types.boolean(holds), lambda b, mask: b.icmp_unsigned("!=", b.bitcast(mask, bits), bits(0))
    )


anywhere: Any = intrinsic(_anywhere)
"""Whether a comparison holds for some entry."""


def _entry(_: Any, vector: Any, place: Any) -> Any:
    return _generated(types.float64(vector, types.int64), ir.IRBuilder.extract_element)


entry: Any = intrinsic(_entry)
"""The float at a place of a vector."""

_STRIDES = [1 << power for power in range(WIDTH.bit_length() - 1)]


def _reduction(join: Callable[..., Any]) -> Any:
    def build(builder: Any, value: Any) -> Any:
        if value.type != _FLOATS:
            return value
        for stride in _STRIDES:
            value = join(builder, value, _moved(builder, value, value, stride))
        return builder.extract_element(value, _PLACE(0))

    return intrinsic(lambda _, value: _generated(types.float64(_widest(value)), build))


summed: Any = _reduction(ir.IRBuilder.fadd)
lowest: Any = _reduction(partial(_extreme, "<"))


def _moved(builder: Any, value: Any, beside: Any, by: int) -> Any:
    """`value` moved on or back `by` some places, and filled up from the vector `beside` it."""
    if value.type != _FLOATS:
        return beside
    if by > 0:
        return _picked(builder, beside, value, list(range(WIDTH - by, 2 * WIDTH - by)))
    return _picked(builder, value, beside, list(range(-by, WIDTH - by)))


def _neighbours(way: int) -> Any:
    def typed(_: Any, value: Any, beside: Any) -> Any:
        kind = _widest(value, beside)
        return _generated(kind(kind, kind), partial(_moved, by=way))

    return intrinsic(typed)


previous: Any = _neighbours(1)
"""Each entry's previous one in `value`. The first gets the last of the vector `beside` it."""
following: Any = _neighbours(-1)
"""Each entry's following one in `value`. The last gets the first of the vector `beside` it."""


def _scan(way: int) -> Any:
    def build(builder: Any, factor: Any, term: Any, beside: Any) -> Any:
        if term.type == _FLOATS:
            nothing = _all(-0.0)  # For 0.0 LLVM picks an instruction that stalls AMD's cores.
            for stride in _STRIDES:
                term = _muladd(builder, factor, _moved(builder, term, nothing, way * stride), term)
                factor = builder.fmul(factor, _moved(builder, factor, _all(1.0), way * stride))
            beside = _picked(builder, beside, beside, [WIDTH - 1 if way > 0 else 0] * WIDTH)
        return _muladd(builder, factor, beside, term)

    def typed(_: Any, factor: Any, term: Any, beside: Any) -> Any:
        kind = _widest(factor, term, beside)
        return _generated(kind(kind, kind, kind), build)

    return intrinsic(typed)


scan: Any = _scan(1)
"""The x for which x = `factor` · previous(x, `beside`) + `term`."""
scan_back: Any = _scan(-1)
"""The x for which x = `factor` · following(x, `beside`) + `term`."""
