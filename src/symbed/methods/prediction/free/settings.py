"""The tuning numbers of the free search, in the order of its steps."""

# The rows that a chain sees, and those that settle the weights.
SEARCH_ROWS, SETTLING_ROWS = 1500, 20_000

# Of columns in no order, a narrower range is likely to be luck.
NARROWEST = 8
# The most windows for each statistic, without and with an inner expression.
WINDOWS, INNER_WINDOWS = 1000, 100
# In nats: for being a group, and for each column that it brings in.
GROUP_COST, MEMBER_COST = 5.0, 1.0
# With fewer columns, formulas can name each one.
WIDE, MOST_GROUPED = 20, 1500

# No two features are more correlated than this.
MAX_CORRELATION = 0.98
# A chain's first temperature, as a multiple of its price for a nat.
HEAT = 2.0

# A law shows on few rows. The first look searches again from its best this many times.
LOOK_ROWS, LOOK_ROUNDS = 400, 5
# Mean squared errors over the target's variance: worth a closer look, a law, and an exact one.
NEAR, LAW, EXACT = 0.3, 1e-4, 1e-11
# What the search can resolve: inner expressions come from histograms, and constants are rough.
RESOLUTION = 1e-8
# In nats: the price of a node, and the gain that makes a finding clear.
NODE_COST, CLEAR = 3.0, 15.0

# The committee's.
FOLDS = 5
# What a nat of description costs a chain. Those at the last price start from the first look.
PRICES = (0.25, 0.6)
# The standard errors by which the committee must beat the mean, and by which it is beyond doubt.
EVIDENCE, SURE = 1.7, 3.0
# The log odds at which SuSiE's weak effects are believed.
ODDS = 0.25

# A made-up row lies between a row and one of this many neighbours.
NEIGHBOURS = 5
# The share of made-up rows that swap single values instead.
SWAP = 0.5

# Shares of the effort.
FIRST, COMMITTEE, STUDENT, SMALLER = 0.15, 0.45, 0.25, 0.15
# Under a time limit, the most that each may take of the time that is left when it starts: a round
# of the first look, all its rounds, the committee, the students, and the smaller ones.
ROUND_TIME, LOOK_TIME, COMMITTEE_TIME, STUDENT_TIME, SMALLER_TIME = 0.2, 0.3, 0.55, 0.65, 0.9
# With less error than this, over the target's variance, a law is worth more time.
PROMISING = 0.01
# What a nat of description costs the student, whose targets hold no noise.
STUDENT_PRICE = 0.05
# In standard deviations. A feature with a value further out is an accident of a few rows.
MAX_DEVIATIONS = 12.0
# How many rows are made up for a small table.
MADE_UP = 600
# Copying the teacher to well within its own error gains nothing.
FLOOR = 0.5
# How far a prediction may lie beyond the training targets, as a share of their range.
MARGIN, LAW_MARGIN = 0.15, 2.0

# In nats: what rounding one feature may cost, and how much worse a smaller model may be.
ROUNDING, TOLERANCE = 0.05, 1.0
# On many rows, a difference can be certain and still too small to matter. In nats for each row.
NEGLIGIBLE = 0.001
