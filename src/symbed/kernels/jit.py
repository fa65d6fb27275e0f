"""How kernels are compiled and cached."""

import contextlib
import hashlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding
from numba import extending
from numba.core import event

from symbed.errors import notes
from symbed.formula import operators
from symbed.kernels import sealing
from symbed.runtime.compiling import compile_time

F = TypeVar("F", bound=Callable[..., Any])

# The flags that let sums vectorise but keep NaN and infinity meaningful.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_lock = threading.Lock()
# Marks a function that kernels call, and that is written as LLVM instructions.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def kernel_sources() -> list[Path]:
    return sorted(Path(__file__).parents[1].glob("**/kernels/*.py"))


def _target() -> str:
    """The compiler, and the processor that it writes for."""
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system.
        features = ""
    host = binding.get_process_triple(), binding.get_host_cpu_name(), features
    overrides = [getattr(numba.config, name, None) for name in ("CPU_NAME", "CPU_FEATURES")]
    return repr((numba.__version__, host, overrides))


def _cache_folder() -> Path:
    """A folder whose name is a hash of all the kernels' source, and of the target.

    numba itself does not notice a change to a callee in another file. It also numbers its files
    without a lock, so two kinds of processor that share a home folder could load each other's code.
    """
    sources = [path.read_bytes() for path in (*kernel_sources(), Path(operators.__file__))]
    digest = hashlib.sha256(b"".join([*sources, _target().encode()])).hexdigest()[:16]
    root = getattr(numba.config, "CACHE_DIR", "") or platformdirs.user_cache_dir("symbed")
    return Path(root) / digest


_CACHE_FOLDER = _cache_folder()


class _Announcer(event.Listener):
    """Tells the user why the first run waits."""

    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            notes.warning(
                "Compiling symbed's kernels. This can take a minute or two, and is done once."
            )

    def on_end(self, _: Any) -> None:
        pass


_announcer = _Announcer()


def kernel(signature: str, *, exact: bool = False) -> Callable[[F], F]:
    """Compile a function now, for one signature. `exact` keeps the order of its arithmetic."""

    def build(function: F) -> F:
        compiled = _dispatcher(function, exact, pipeline_class=sealing.pipeline())
        with _lock:
            # numba reads this setting only while it picks the function's cache folder.
            previous = getattr(numba.config, "CACHE_DIR", "")
            vars(numba.config)["CACHE_DIR"] = str(_CACHE_FOLDER)
            # With no writable folder anywhere, each process compiles for itself.
            with contextlib.suppress(RuntimeError):
                compiled.enable_caching()
            vars(numba.config)["CACHE_DIR"] = previous
            start = time.monotonic()
            with event.install_listener("numba:compile", _announcer):
                compiled.compile(signature)
            if compiled.stats.cache_misses:
                compile_time.seconds += time.monotonic() - start
        compiled.disable_compile()
        return cast(F, compiled)

    return build


def helper(*, exact: bool = False, inline: bool = False) -> Callable[[F], F]:
    """A function that only kernels call. It is compiled, and cached, as part of them."""
    return lambda function: _dispatcher(
        function, exact, no_cpython_wrapper=True, forceinline=inline
    )


def _dispatcher(function: Callable[..., Any], exact: bool, **options: Any) -> Any:
    flags = False if exact else _FAST_MATH
    return numba.njit(
        function, nogil=True, error_model="numpy", fastmath=flags, no_cfunc_wrapper=True, **options
    )
