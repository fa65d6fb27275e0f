"""Seals each kernel: it calls private copies of its helpers, which have internal linkage.

numba optimises a helper once alone and again inside each kernel, and the two can round differently.
Which one ran would depend on whether the kernel came from the cache, so a seed would give one model
on the first run and another ever after.

numba has no public hook between optimising a module and loading it, so this uses private names.
`pyproject.toml` therefore bounds numba. Should they go, kernels still compile, only unsealed.
"""

import inspect
from typing import Any

from numba.core import codegen, compiler

_Library: Any = getattr(codegen, "JITCodeLibrary", object)
_Compiler: Any = compiler.Compiler


class _SealedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions if hasattr(self, "_final_module") else ():
            if function.linkage.name == "linkonce_odr" and "symbed" in function.name:
                function.linkage = "internal"


class _SealingCompiler(_Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _SealedLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


def pipeline() -> Any:
    """The compiler that seals, or numba's own if this version lacks the private names."""
    can_seal = (
        all(hasattr(_Library, name) for name in ("_optimize_final_module", "enable_object_caching"))
        and list(inspect.signature(_Library).parameters) == ["codegen", "name"]
        and list(inspect.signature(_Compiler).parameters)[2:3] == ["library"]
    )
    return _SealingCompiler if can_seal else _Compiler
