"""The tuning numbers that several steps share. Penalties and losses are in nats."""

# The search fits thousands of formulas, so it sees few rows. Only the winners see more.
SEARCH_ROWS, FINAL_ROWS = 500, 5000
# Below this many rows, a polynomial or a row's neighbours say little about the target.
FEW_ROWS = 40
# The monomials of more columns than this are too many to search.
MOST_COLUMNS = 9
# A curve of four constants needs four values of its column, and two more rows to show its noise.
FEWEST_VALUES, FEWEST_CURVE_ROWS = 4, 6
# Each level makes a formula longer to fit, so constants are shared among at most this many.
MOST_LEVELS = 12

# A law leaves under the first share of the variance, or under the second if it is short and round.
LOW_NOISE, HIGH_NOISE = 0.02, 0.2
# A formula that leaves under this share is exact, as data seldom have more than six digits.
EXACT = 1e-12
# Residuals are serially correlated beyond this z-score. It is strict, as each input is tested.
SERIAL_Z = 3.5
# A power above this is seldom physical, and mimics an exponential or a step.
MOST_POWER = 6

# A likelihood ratio of 20 is the conventional mark of strong evidence. Closer fits are alike.
STRONG_LEAD = 3.0
# A ratio of 3,000 is decisive, even after a search among many formulas.
DECISIVE_LEAD = 8.0

# A law's description length counts each product, each function or bracket, and each column in it.
PRODUCT_PENALTY, FACTOR_PENALTY, COLUMN_PENALTY = 1.5, 2.0, 1.0
# A number that is fitted freely takes about three digits to state, and a curve's constant two.
FREE_PENALTY, CURVE_CONSTANT_PENALTY = 6.5, 5.0
# This is added for what a textbook seldom has: an odd power of a function, or a constant's unit.
ODDITY_PENALTY = 4.0
# A formula of one, two or more columns with a longer description could be any smooth function.
LONGEST_LAW = (28.0, 45.0, 62.0)

# A pursuit keeps this many sets of each size, as the best set seldom holds the best single atom.
BEAM = 7
# Textbook laws have few factors beside their powers, and each one more multiplies the time.
MOST_FACTORS = 3
