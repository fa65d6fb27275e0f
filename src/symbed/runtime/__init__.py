"""Where work runs, and what stops it.

`run` holds a search's threads, clock and progress bar. `blas` keeps BLAS to one thread, and
`cluster` sends work to Dask. No result depends on which thread computed what.
"""
