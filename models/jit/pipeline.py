"""Optimise each kernel once, as a whole.

Left alone, numba optimises every function, and turns it into machine code, together with all that
it calls. A function five calls down is then built six times.
"""

import gc
from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types import unliteral

from .classes import jit_methods

UNCOUNTED: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
"""Code that never allocates can do without reference counts, which cost more than its work."""
_COUNTED: dict[str, Any] = {"_nrt": True}
counted = numba.njit(**_COUNTED)
"""For a function that needs them, though its caller has none."""


def without_counts(cls: Any, but: Sequence[str]) -> Any:
    """Compile a jitclass's methods `UNCOUNTED`, `but` for some."""
    for name, method in jit_methods(cls).items():
        if name not in but:
            method.targetoptions.update(UNCOUNTED, forceinline=True, no_cpython_wrapper=True)
    return cls


class _Unoptimised(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass


class _PartLibrary(_Unoptimised):
    """Code that is only ever linked into a kernel."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            own = function.blocks and self.name in function.name
            if own and "alwaysinline" not in function.attributes:  # It is a `routine`.
                function.attributes.add("noinline")
        super().add_ir_module(ir_module)

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._codegen = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _KernelLibrary(_Unoptimised):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        # The loops are over a path's few steps, so longer versions of them would only cost time.
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class PartCompiler(Compiler):
    """For a function that only kernels call."""

    library: Any = _PartLibrary

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        collects = gc.isenabled()
        gc.disable()  # Compiling makes millions of objects, and nearly all of them stay.
        try:
            return super().compile_extra(func)
        finally:
            if collects:
                gc.enable()


def without_literals(dispatcher: Any) -> Any:
    """Compile a function once for each type of argument, and not again for each constant."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return dispatcher


class _KernelCache(FunctionCache):
    """Kernels call nothing of numba's, so loading one need not wait for all of its compiler."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cached(dispatcher: Any) -> Any:
    """Keep a kernel on disk, unless no folder can hold it, as in a read-only install."""
    with suppress(RuntimeError):
        dispatcher._cache = _KernelCache(dispatcher.py_func)
    return dispatcher


class KernelCompiler(PartCompiler):
    """For a function that Python calls."""

    library = _KernelLibrary
