"""Where work runs, and what stops it. No result depends on which thread computed what.

`run` holds a search's threads, time limit and progress bar. It can hand work to `forks` or to a
Dask `cluster`. `blas` and `arrays` shield a search from other libraries' global settings, and
`compiling` counts the time that the limit leaves out.
"""
