"""Single instructions that numba has no word for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _expect_false(_: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flag = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [flag], ir.FunctionType(flag, [flag, flag])
        )
        return builder.call(expect, [values[0], flag(0)])

    return types.boolean(types.boolean), generate


rarely: Any = intrinsic(_expect_false)
"""The condition itself. The code that it guards is kept from taking a hot loop's registers."""


def _call_address(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [builder.extract_value(values[1], place) for place in range(len(arguments))]
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in given])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

    return types.float64(types.int64, arguments), generate


call_address: Any = intrinsic(_call_address)
"""Call a C function that returns a double, with a tuple of arguments."""


def _words_at(_: Any, address: Any) -> Any:
    kind = types.CPointer(types.int64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(types.int64), generate


words_at: Any = intrinsic(_words_at)
"""A pointer to the 64-bit integers at an address."""


def _keep(_: Any, value: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        context.nrt.incref(builder, value, values[0])
        builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))

    return types.void(value, types.int64), generate


keep: Any = intrinsic(_keep)
"""Put an instance of a jitclass at an address, which takes two words and keeps it alive."""


def _kept(_: Any, cls: Any, address: Any, stays: Any) -> Any:
    kind = cls.instance_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = builder.load(builder.inttoptr(values[1], context.get_value_type(kind).as_pointer()))
        if context.enable_nrt:
            with builder.if_then(values[2]):
                context.nrt.incref(builder, kind, value)
        return value

    return kind(cls, types.int64, types.boolean), generate


kept: Any = intrinsic(_kept)
"""The instance of a class that `keep` put at an address. Unless it `stays`, that lets it go."""
