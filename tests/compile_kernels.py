"""Fills the cache of kernels, each of which compiles as its module is imported."""

from importlib import import_module
from pathlib import Path

import symbed
from symbed.kernels.jit import kernel_sources

if __name__ == "__main__":
    for path in kernel_sources():
        if "@kernel" in path.read_text("utf-8"):
            module = path.relative_to(Path(symbed.__file__).parents[1]).with_suffix("")
            import_module(".".join(module.parts))
