"""Numba's compiler, made to optimise a kernel once, as a whole.

Numba optimises each function that a kernel calls and makes machine code of it, and does both again inside every caller.
Only the outermost copy ever runs.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.targetconfig import ConfigStack

_PYTHON_ENTRY, _ENVIRONMENT = "_ZN7cpython", "_ZN08NumbaEnv"


class WholeKernelCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        """Numba holds its compiler's lock meanwhile, so the user's own functions are compiled as ever."""
        codegen = self.state.targetctx.codegen()
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            return super().compile_extra(func)
        finally:
            codegen._library_class = usual

    def define_pipelines(self) -> Any:
        """Numba compiles a part again for each set of its callers' flags, so a kernel shows those of a part."""
        shown = ConfigStack().top()  # a copy
        shown.no_cpython_wrapper, shown.release_gil = True, False
        return super().define_pipelines()


class _Library(JITCodeLibrary):
    def finalize(self) -> None:
        names = [each.name for each in (*self._final_module.functions, *self._final_module.global_variables)]
        self._needs_machine_code = any(name.startswith((_PYTHON_ENTRY, RuntimeLinker.PREFIX)) for name in names)
        super().finalize()

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """Numba would also set up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if self._needs_machine_code:
            super()._optimize_final_module()
            return
        # Callers link the whole module. The process gets only the variables that Numba goes on to set.
        self._finalized = True
        variables = [each for each in self._get_module_for_linking().global_variables if _ENVIRONMENT in each.name]
        self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))
