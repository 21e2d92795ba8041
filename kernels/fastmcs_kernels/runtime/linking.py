"""Compiler pipelines that optimise a kernel's code once.

Numba optimises and assembles every function together with all that it calls, and a parallel
region adds three layers of wrappers. A helper's loops thus go through LLVM five times or more,
though only the last copy runs. Here the inner layers are only linked, which shortens a cold
start by two fifths.
"""

import gc
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedLibrary(JITCodeLibrary):
    """Code that is only ever linked into other code, so it has no address."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _LinkingCodegen:
    """Numba's code generator, as one kernel's compilation sees it."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def create_library(self, name: str) -> Any:
        if "gufunc" in name.lower():
            return _LinkedLibrary(self, name)
        return self._codegen.create_library(name)

    def set_env(self, name: str, environment: Any) -> None:
        """Linked code has no environment, which only code that handles Python objects reads."""


class HelperCompiler(Compiler):
    """For functions that only kernels call."""

    def compile_extra(self, function: Any) -> Any:
        codegen = _LinkingCodegen(self.state.targetctx.codegen())
        self.state.library = _LinkedLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)


class KernelCompiler(Compiler):
    """For functions that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        codegen = _LinkingCodegen(self.state.targetctx.codegen())
        self.state.targetctx = self.state.targetctx.subtarget(_internal_codegen=codegen)
        # Compiling makes millions of objects, and looking for cycles would take a fifth of it.
        collecting = gc.isenabled()
        gc.disable()
        try:
            compiled = super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
        # Numba runs Python code to hand over anything else, and crashes if Ctrl-C is pending.
        result = compiled.signature.return_type
        parts = result if isinstance(result, types.BaseAnonymousTuple) else [result]
        if not all(
            isinstance(part, types.Number | types.Boolean | types.NoneType) for part in parts
        ):
            raise TypeError(f"{function.__name__} may return only numbers, not {result}.")
        return compiled
