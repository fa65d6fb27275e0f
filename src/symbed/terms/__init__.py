"""The default searches' shared machinery.

`atoms` are the leaves of terms, which `groups` and `windows` supply. `grammar` says how a term may
be rewritten, `breeder` does it, and `annealing` says what to accept. `tuning`, `rounding`,
`importance` and `front` finish what a search found.
"""
