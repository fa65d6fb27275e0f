"""The two papers' experiments, and the methods that they compare with.

A study is a list of independent jobs. `thesis` and `zset` say what the jobs are, `records` carries
them out and keeps each result, and the `_results` modules turn records into tables and figures.
"""
