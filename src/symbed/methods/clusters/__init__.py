"""Clusters with markers or rules, and a map that is a formula of their scores.

`fit` lists the steps. In the `space` of the main components, `graph` links each row to its nearest
and finds communities. `joining` joins those that `valleys` and `bottlenecks` do not part, and
`partition` repeats that on resamples. `depth` deals with raw counts, and `continuum` with a single
cluster. `scoring` gives each cluster some of the `candidates` as `markers`, with any `weighing`, or
`rules` gives it a rule. `mapping` then cuts a t-SNE `layout` into `parts`, and `placing` fits
formulas to it.
"""
