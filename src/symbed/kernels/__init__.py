"""The compiled code of the papers' methods that is not specific to one loss.

`genes` stores trees as arrays, and `evaluate` computes them with the loops in `operations`.
`products` multiplies small matrices, and `primitives` has pointers, `exp` and random numbers.
`jit` and `sealing` set up the compiler, numba.

Importing a kernel's module compiles it, or loads it from the cache. Kernels release the GIL and
start no threads: `runtime.run` spreads calls over cores. Every kernel lives in a folder named
`kernels`, here or beside its method, which is how `jit` finds them all for the cache's name.
"""
