"""The compiler's settings, and the compiled pieces that several methods share.

Importing a kernel's module compiles it, or loads it from the cache. Kernels take arrays, release
the GIL and start no threads: `runtime.run` spreads calls over cores. Every kernel lives in a folder
named `kernels`, here or beside its method, which is how `jit` finds them all for the cache's name.
"""
