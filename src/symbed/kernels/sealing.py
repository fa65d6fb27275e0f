"""Makes each kernel call its own copies of the helpers.

numba optimises a helper once alone and again inside each kernel, and the two can round differently.
Which one ran would depend on whether the kernel came from the cache, so a seed would give one model
on the first run and another ever after.
"""

from typing import Any

from numba.core import codegen, compiler

_Library: Any = codegen.JITCodeLibrary
_Compiler: Any = compiler.Compiler


class _SealedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and "symbed" in function.name:
                function.linkage = "internal"


class SealingCompiler(_Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _SealedLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)
