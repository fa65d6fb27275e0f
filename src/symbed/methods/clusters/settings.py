"""The tuning numbers of the cluster map."""

# The layout compares every pair of rows, so it sees no more than this many.
MOST_ROWS = 1000
# Values beyond about this many standard deviations are drawn in before neighbours are found.
TAME = 3.0
# Columns that share nothing with the others weigh as so many columns together. This is the chance
# that a column of noise is taken to share something.
UNRELATED, UNRELATED_LEVEL = 8, 0.01
PERPLEXITY = 10
# The exaggeration and the steps of the layout that is cut into clusters, and then of the map's.
TIGHT, LOOSE = (4.0, 25), (1.3, 35)
# A part has about this many rows or more.
PART_ROWS = 8
# Between parts on a line, in the layout's units. A row that is torn between two can fall there.
GAP = 3.0

# Counting starts from pieces of about this many rows, and at most so many. A small table has the
# third number of them, if each can have the fourth.
PIECE_ROWS, MOST_PIECES, FEW_PIECES, FEWEST_ROWS = 12, 24, 6, 5
# Steps of EM that tidy the pieces, and a cut into a given number of clusters. Their covariance is
# taken to be spherical by this share.
PIECE_STEPS, MIXTURE_STEPS, SPHERICAL = 2, 20, 0.5
# Two groups stand apart if a window between them holds under this share of the rows of one on
# either, by so many standard errors. The windows' widths are shares of the groups' distance.
VALLEY, CLEARLY, WINDOWS = 0.8, 1.3, (1 / 3, 1 / 2)
# Each group is tested against this many of its nearest.
NEIGHBOURS = 3
# A cluster comes back in a resample that has a group with this Jaccard index to it, and must do so
# in this share of them.
RESAMPLES, RESAMPLED, MOST_RESAMPLED = 6, 0.7, 400
SAME, RETURNS = 0.6, 0.5

# In standard deviations: how far a marker's mean is from the other rows'. A cluster's must also be
# this far from the typical other cluster's, by this share of its strongest marker's distance.
MARKED, STRONGEST = 0.3, 0.35
# The spread that a cluster's score is given inside a part's, which sets the ridge on its weight.
SCORE_SPREAD = 2.0

# For the map, blends of neighbours make the rows this many times as many, up to the second number.
BLENDS, MOST_BLENDED = 4, 1000

# The most columns that give a direction inside a part, the ridge on each, and what each must gain.
DIRECTION_COLUMNS, DIRECTION_RIDGE, DIRECTION_GAIN = 6, 2.0, 1.02
# Tuning weighs the map's distance from the layout, and the parts' log loss.
DISTANCE, LOG_LOSS = 3.0, 0.1
# Under this share of the layout's spread, a distance counts by its square.
NEAR = 0.1
# For the largest model, and for the smaller ones, which have less to tune.
TUNING_STEPS, FEWER_STEPS = 40, 15
