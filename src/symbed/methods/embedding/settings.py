"""The tuning constants that several steps share."""

# Terms that are more correlated than this are copies: each has 90% of the other's variance.
COPY = 0.95
# The nodes that a term takes in a sum beside its own: a weight, a `*` and a `+`.
OVERHEAD = 3
# The widths of the smaller models on the Pareto front: sums of five to two columns, one column
# with a weight, and a bare one.
WIDTHS = (19, 14, 9, 4, 1)
