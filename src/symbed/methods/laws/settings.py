"""The tuning numbers of the search for a law. Prices are in nats."""

# The rows that the search sees, the share of them that is held out, and those that settle numbers.
ROWS, HELD_OUT, SETTLING_ROWS = 500, 0.15, 5000
FEWEST_ROWS, FEW_ROWS = 12, 40
MOST_COLUMNS = 9
# Rows with an empty cell are left out, if they are at most this share.
GAPS = 0.2
# The rows that a curve needs, and the most that it is picked on.
FEWEST_FOR_A_CURVE, CURVE_ROWS = 6, 300
# A curve's column has this many values. The search shares constants among so many levels at most.
FEWEST_VALUES, MOST_LEVELS = 4, 12
# Another curve fits about as well if it is within so many nats. So many of those are named.
ALIKE, MOST_RIVALS = 3.0, 3

# A law leaves this share of the variance; or up to the second, if its scatter is within the third
# of the target's size and holds no pattern.
CLEAR, FAINT, SCATTER = 0.02, 0.2, 0.125
# With more fitted numbers or fewer rows than these, a formula can mimic a noisy target of any kind.
FAINT_NUMBERS, FAINT_ROWS = 2, 100
# Laws this close to the best are checked too.
NEAR = 8.0
# Held-out errors may be this many times the others.
HELD_OUT_RATIO = 2.0
# A law's residuals may be this alike from row to row, in standard deviations, and a polynomial must
# leave this share of them.
RUNS, PATTERN = 3.5, 0.8
# The level of the test for a smooth pattern in the residuals of one column, and its polynomials.
LACK_OF_FIT, MORE_DEGREES = 0.005, 4
# The share of the rows that are outer ones, and how many times the scatter a law may miss them by.
OUTER, OUTER_RATIO = 0.2, 3.0
# The largest power in a law. A whole one may be twice as large.
POWER = 6
# How far what is no law may go beyond the training targets, as a share of their range.
MARGIN = 0.15
# For each constant of a curve; and for a formula that is no curve.
CURVE_PRICE, NAMELESS = 5.0, 8.0
# When a law is set against the plain model, for each node.
NODE_PRICE = 1.5

# For each product, function, and column in a product; and for a number that is not round.
PRODUCT_PRICE, FACTOR_PRICE, COLUMN_PRICE, FREE_PRICE = 1.5, 2.0, 1.0, 6.5
# For a power of a function other than ±1 or ±2, which no textbook has.
ODD_PRICE = 4.0
# For a law whose leading constant must carry a unit.
UNIT_PRICE = 4.0

# The most monomials in the catalogue, on the first pass and on later ones.
MONOMIALS = (400, 2200)
# How many sets a pursuit carries on, and how many factors or terms it picks at most.
BEAM, FACTORS, TERMS = 7, 3, 6
# A log-linear fit of many columns is tried as a law if it leaves this share of the variance.
LOG_LINEAR = 1e-4
# How many of the best laws are grown, and how many steps are tried on each.
GROWN, STEPS = 2, 6
# A formula of one, two or more columns that costs more than these is only an approximation, and
# is no law. Beyond the last figure, it is not grown further.
CLAIMED, DEAREST = (28.0, 45.0, 62.0), 110.0
# A column whose range is under this share of its values is also tried from another origin.
NARROW = 1e-5
