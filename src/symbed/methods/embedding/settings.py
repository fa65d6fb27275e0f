"""The tuning numbers of the search for a picture."""

# The loss compares every pair of rows that it sees, so its cost grows with the square of their
# number. The decoder sees more.
LOSS_ROWS, DECODER_ROWS = 480, 2880

# The weights of the neighbours' error, the t-SNE divergence, the linear error and axes' overlap.
MIXES = {
    "balanced": (0.6, 0.4, 0.1, 0.02),
    "reconstruction": (0.7, 0.03, 0.3, 0.02),
    "neighbors": (0.1, 0.9, 0.0, 0.02),
}

# Values beyond about this many standard deviations are drawn in before neighbours are found.
# Few neighbours and a strong attraction keep small clusters apart.
TAME, PERPLEXITY, EXAGGERATION = 1.0, 10, 2.0
# Rows are rebuilt in this many components.
COMPONENTS = 23
# The curvature of the quadratic model, over the graph Laplacian's.
CURVATURE = 0.6

# Of more columns, those that the main components explain are offered.
MOST_COLUMNS = 1500
# A term with at most this many values is coarse, as is a category's table. Alone, such terms draw
# stripes, so the others should give an axis this share of its spread. Giving none costs the last.
FEW_VALUES, SMOOTH_SHARE, STRIPES = 5, 0.45, 0.5
# Terms that are more correlated than this are copies. They cancel each other if their variances
# add up to this many times that of their sum.
COPY, CANCELLING = 0.95, 4.0

# A term's weight, its `*` and its `+`.
OVERHEAD = 3
# Prices are in nats. The loss that a nat must earn is the first of these, plus the second over the
# number of rows.
NAT, LUCK = 0.0002, 0.08
# For a term, for each of its nodes, for the root of its number of members or levels, and for a
# column in a second axis.
TERM_PRICE, NODE_PRICE, MEMBER_PRICE, REUSE_PRICE = 4.0, 1.5, 1.2, 0.3
# A term with less than this share of the picture's spread moves no row that a plot would show.
VISIBLE = 0.05
# Different rows in one place hide each other, which the smooth loss cannot see. Each costs this
# times the logarithm of their number. Any more, and it pays to write a scale in pieces.
HIDDEN = 0.04

# A start is a linear encoder on this many more components than it has axes.
DENSE = 12
# There is a start for each so many of `max_iter` and of the axes.
START_EFFORT = 160
# How many starts go on in each round, and how many moves each may try for each axis.
FIRST_MOVES, ROUNDS = 2, ((2, 6), (1, 30))
# With a `max_iter` under this, fewer go on, in proportion.
FULL_EFFORT = 2000
# The steps that the weights take after a move, and how much worse than the model a move may look.
STEPS, SLACK = 5, 0.015
# The widths of the smaller models on the front, and their moves for each axis.
WIDTHS, FRONT_MOVES = (19, 14, 9, 4, 1), 1
# A smaller model is not clearly worse if its loss is within the first of these over the root of the
# number of rows, and it keeps all but the second's share of the variance that the best keeps.
LOSS_SLACK, SCORE_SLACK = 0.3, 0.005

# The free style: its moves for each axis, and how many rewrites are on offer at each turn.
NESTING_MOVES, REWRITES = 30, 150
# A rewrite is the best of thousands, so it pays this many nats more, or it would fit noise.
REWRITE_PRICE = 10.0
