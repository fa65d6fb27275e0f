"""The tuning numbers of the plain search with a target. Prices are in nats."""

# The rows that the search sees, and those that settle the weights. With many classes, fewer.
SEARCH_ROWS, SETTLING_ROWS = 5000, 20_000
# Both grow to so many for each level of a category of many levels.
ROWS_PER_LEVEL = 100
# The most cells in the catalogue's bends, and in one offer of indexes.
CATALOGUE_CELLS, INDEX_CELLS = 3_000_000, 2_000_000
# Of a table with more columns than the first, only the second are given shapes in one round.
VERY_WIDE, MOST_SHAPED = 1000, 100
# Knots for each column, and for one that is in the model.
KNOTS, FINE_KNOTS = 9, 30
# The most windows of a sequence, for each statistic, and their fewest columns.
WINDOWS, NARROWEST = 700, 4
# What a window of a smooth spectrum is spared, beside the price of picking it.
SPARED = 2.0

# A piece pays for being picked from many columns, of which about this many are expected to matter.
EXPECTED = 8
BASE_PRICE = 1.5
# With fewer columns than that, these families pay less for a line or a table. Others lose by it.
SPARING = ("poisson", "cox")
# On top of that, for being less simple than a line.
PRICES = {
    "line": 0.0,
    "log": 0.2,
    "power": 1.0,
    "cap": 3.0,
    "ramp": 3.0,
    "clip": 5.0,
    "step": 4.5,
    "bowl": 3.0,
    "pattern": 0.0,
    "between": 0.0,
    "code": 0.3,
    "curve": 4.0,
    "peak": 5.0,
    "season": 4.0,
    "calendar": 2.0,
    "date": 0.0,
    "product": 0.0,
    "missing": 0.5,
    "level": 0.3,
    "table": 0.0,
    "window": 1.0,
    "group": 0.5,
    "scale": 1.0,
    "tally": 2.0,
    "index": 3.0,
    "balance": 1.0,
    "nested": 0.0,
}
# On many rows, a gain can be certain and still too small to be worth reading. So these are for
# each row: for a piece, for each of its nodes, and for an index or a shape that turns around.
ROW_PRICE, NODE_PRICE, CLEAR_SHARE = 0.0002, 0.0002, 0.006
TURN_PRICE = 2.0
# For each row: what a product or a curve must gain, and the price of a product's centre.
CURVE_SHARE, CENTRE_PRICE = 0.001, 1.0
# A turn has at least this share of the rows on either side.
LEG = 0.08
# A column whose errors stray from chance by this much is tried with curves.
MISFIT = 3.0
# For each member of a tally, beside that of picking it; and of a scale, whose members were picked
# without looking at the target.
MEMBER_PRICE, SCALE_MEMBER_PRICE = 0.3, 0.1
# A column that gains the first on a required term is a confounder, and its line costs the second.
CONFOUNDING, CONFOUNDER_PRICE = 3.0, 0.1
# With fewer numeric columns, each can have an effect of its own.
WIDE = 12
# Scales are offered for up to this many columns, from these numbers of factors.
MOST_SCALED, FACTORS = 1000, (1, 2, 3, 5, 8)
# What a piece must gain beyond its price for the model to be believed at all.
EVIDENCE = 1.0

# The free style: its most rounds; the rewrites of a feature in a round, those whose constants are
# tuned, and their steps; the partners from each pool, and how many of all may start a new feature.
NESTING_ROUNDS, REWRITES, TUNED, TUNING_STEPS, PARTNERS, ROOTS = 8, 150, 6, 3, 6, 10
# The price of a nested piece's node, and the correlation above which two features are copies.
NESTED_NODE, FREE_COPY = 1.0, 0.98
# The factor on its prices. Least squares loses by it, and pays in full.
FREE_DISCOUNT = 0.5

# An index or a turn must gain this many standard errors, so that a resample would find it again.
COMES_BACK = 1.3
# Columns, or effects, that are more correlated than this are copies.
COPY = 0.95
# Effects cancel each other if their variances add up to this many times that of their sum.
# For the two pieces of one effect, it is squared.
CANCELLING = 4.0
# In standard deviations. A piece with a value further out is an accident of a few rows.
SPIKE = 12.0

# The search's failed trials in a row before it gives up, and its most rounds of offers.
PATIENCE, ROUNDS = 14, 5
# A weight of z standard errors is multiplied by z²/(z² + this), as the search favours lucky ones.
# A fit by least squares gains from the second, and others lose by it.
SHRINKAGE, LEAST_SQUARES_SHRINKAGE = 2.0, 4.0
# Of several targets, so many are also searched by themselves.
SINGLE_TARGETS = 3
# What the weight of a class or of a target must gain to stay in its sum.
WEIGHT_PRICE = 1.0
# What rounding a weight may cost.
ROUNDING = 0.1
# How far a prediction may lie beyond the training targets: as a share of their range or, on the
# log scale, as a factor.
MARGIN, LOG_MARGIN = 0.15, 100.0
# A search that is stopped still makes this many fits, which is enough for a rough model.
FEWEST_MOVES = 12
