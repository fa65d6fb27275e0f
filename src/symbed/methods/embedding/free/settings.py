"""The tuning numbers of the search whose terms may nest."""

# t-SNE's usual perplexity. Stronger attraction than t-SNE's gives tighter clusters, and formulas
# that hold on new rows. Values beyond about `TAME` standard deviations are drawn in first.
PERPLEXITY, EXAGGERATION, TAME = 30, 1.5, 2.0
# The weight of the penalty on different rows in one place.
OVERLAP = 0.25
# Rows are rebuilt in this many components, which with the constant fill three vectors.
COMPONENTS = 23
# The share of the model's curvature that resists any change, not only one between neighbours.
RIDGE_SHARE = 0.03
# Of more columns than this, only those that the main components explain are atoms.
MOST_COLUMNS = 1500
# In nats: for being a group, and for each column that it brings in.
GROUP_COST, MEMBER_COST = 6.0, 1.5
# Operators that are left out unless the user asks for them.
WITHOUT = ("sin", "cos", "tanh", "exp", "^")

# How many chains run in each round. The best go on.
ROUNDS = (8, 4, 4, 2, 2, 2)
# The first temperature, in the loss's units.
HEAT = 0.008
# A chain starts from a linear encoder on this many more components than it has axes.
DENSE = 12
# The share of the moves that each smaller size on the front gets.
FRONT_EFFORT = 0.04
# Under a time limit: the share of it that the starts may take, and how many are made all the same.
START_TIME, FEWEST_STARTS = 0.4, 2
# The time that is kept for the front, in rounds.
FRONT_TIME = 1.5
# A term's weight, its `*` and its `+`.
OVERHEAD = 3
# The loss that a nat of description must earn, times the rows; and that a node must earn.
NAT_PRICE, NODE_PRICE = 0.08, 0.0002
# In standard deviations. A term with a value further out is an accident of a few rows.
MAX_DEVIATIONS = 7.0
# A term with less than this share of the picture's spread moves no row that a plot would show.
VISIBLE = 0.02
# For each move: how many atoms are screened in, and how many steps the weights take.
SCREENED, STEPS = 12, 4
# A term with less than this share of its axis's spread is not written.
NEGLIGIBLE = 0.015
# A model leaves the front if a smaller one scores this much more.
CLEARLY_BETTER = 0.01
