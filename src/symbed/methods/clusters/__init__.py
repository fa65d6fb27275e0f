"""Clusters with markers or rules, and a map that is a formula of their scores.

`fit` lists the steps. They see a `sample` of the rows, and `depth` deals with raw counts.

1. In the `space` of the principal components, `graph` links neighbours and finds communities.
   `joining` merges those that fail the tests of `separation`, and `partition` repeats the search.
2. `scoring` gives each cluster some of the `candidates` as `markers`, which are signed `sums`, or
   `rules` gives it a rule. `profiles` describes the clusters, and `continuum` a single one.
3. `mapping` cuts a t-SNE `layout` into parts, and `placing` fits formulas to it.
"""
