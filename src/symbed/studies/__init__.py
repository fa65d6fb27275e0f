"""The two papers' experiments, and the methods that they compare with.

A study is a list of independent jobs. `thesis` and `zset` say what the jobs are, and `records`
carries them out and keeps each result. The `_results` modules turn records into tables and figures,
with the tests in `significance`. The thesis's data are in `thesis_tables`, and the Z-set paper's
data and models are in `functions` and `learners`.
"""
