"""What symbed assumes of numba."""

import re

import numba
import numpy as np
import pytest
from llvmlite import binding
from numba.core import codegen, compiler

from symbed.kernels import jit, sealing


@pytest.fixture(scope="module")
def caller():
    # Sealing goes by this name. As it calls itself, it cannot be inlined away.
    @numba.njit("f8(i8)")
    def symbed_fibonacci(n):
        return 1.0 if n < 2 else symbed_fibonacci(n - 1) + symbed_fibonacci(n - 2)

    return lambda n: symbed_fibonacci(n)


def linkage_of_the_helper(caller, pipeline):
    compiled = numba.njit("f8(i8)", pipeline_class=pipeline)(caller)
    assert compiled(np.int64(5)) == 8
    (code,) = compiled.inspect_llvm().values()
    return set(re.findall(r"^define (\w+) [^@]*@\S*symbed_fibonacci", code, re.M))


def test_this_numba_lets_kernels_be_sealed(caller):
    assert linkage_of_the_helper(caller, sealing.pipeline()) == {"internal"}


def test_without_its_hook_kernels_compile_unsealed(caller, monkeypatch):
    monkeypatch.setattr(sealing, "_Library", codegen.CodeLibrary)
    assert sealing.pipeline() is compiler.Compiler
    assert linkage_of_the_helper(caller, sealing.pipeline()) == {"linkonce_odr"}


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (binding, "get_host_cpu_name", lambda: "another"),
        (binding, "get_host_cpu_features", binding.targets.FeatureMap),
        (numba.config, "CPU_NAME", "another"),
        (numba, "__version__", "0"),
    ],
)
def test_each_processor_and_compiler_has_its_own_cache(monkeypatch, owner, name, value):
    before = jit._cache_folder()
    assert jit._cache_folder() == before
    monkeypatch.setattr(owner, name, value)
    assert jit._cache_folder() != before
