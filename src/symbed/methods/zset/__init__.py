"""The Z set (Kattan, Kampouridis and Agapitos): one evolved tree, whose marked nodes are features.

`fit` has the search and its loss. `genome` has the tree, whose leaves are statistics of columns.
"""
