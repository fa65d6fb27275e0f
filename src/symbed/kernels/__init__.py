"""Compiled inner loops. Importing one of these modules compiles it, or loads it from the cache.

Kernels take plain arrays, release the GIL and start no threads: `search.run` spreads calls over
cores. `jit` holds the compiler settings and the cache, and `primitives` the pieces they share.
"""
