"""The tuning numbers of scales."""

# With more cells than this, a sample of the rows is used, but never fewer than these.
MOST_CELLS, FEWEST_ROWS = 5_000_000, 1000

# "auto" gives no more scales than a person would read.
MOST_SCALES = 30
# Shuffled tables, and random halves of the rows. A large table gets fewer of each, within this
# many multiplications, as its figures vary less.
MOST_REPEATS, FEWEST_REPEATS, MULTIPLICATIONS = 20, 5, 4e9
# A component must be this many standard deviations above those of shuffled tables.
CLEAR = 3.0
# Scales whose correlation, corrected for their unreliability, is above this measure one thing.
DISTINCT = 0.85

# A column is left out if it loads under this share of its scale's best.
WEAKEST = 0.45
# Over all the columns, this is the expected number of unrelated ones that join a scale.
STRAYS = 0.1
# Keys settle in two or three rounds, but a column between two scales may swing for ever.
ROUNDS = 5

# Half of fewer rows than this says nothing about stability.
FEWEST_TO_HALVE = 10

# An item has at most this many values, with its codes for no answer. With more items than this,
# only codes beyond a gap are looked for.
MOST_VALUES, MOST_ITEMS = 15, 1000
# A code is in at least this many cells. A highest answer that is rarer than this count, or this
# share, ends a thin tail.
FEWEST_CODES, FEWEST_AT_TOP, THIN = 3, 15, 0.05
# A code next to the answers fills at most this share of the cells. On related items, its rows are
# this many standard errors less extreme than those of an answer inside it, and at most this
# share as extreme.
MOST_CODED, CODE_CLEAR, CODE_SHARE = 0.25, 4.0, 0.4
# A value outside the range that this share of the items have is a code, if it is this rare.
SHARING, RARE_CODE = 0.6, 0.15

# A questionnaire's scale skips empty answers. A longer mean is none, and its exports would be huge.
MOST_SKIPPING = 100
