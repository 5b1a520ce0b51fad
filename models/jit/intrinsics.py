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
