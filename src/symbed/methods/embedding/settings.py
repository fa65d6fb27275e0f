"""The tuning constants that several steps share."""

# Terms that are more correlated than this are copies: each has 90% of the other's variance.
COPY = 0.95
# The nodes that a term takes in a sum beside its own: a weight, a `*` and a `+`.
OVERHEAD = 3
# The widths of the smaller models on the Pareto front: room for four, three, two and one
# weighted means, and for a bare column.
WIDTHS = (19, 14, 9, 4, 1)
