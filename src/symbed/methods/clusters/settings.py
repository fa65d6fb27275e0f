"""The tuning numbers of the cluster map."""

# Values beyond about this many standard deviations are drawn in before neighbours are found.
TAME = 3.0
# Columns that share nothing with the others weigh as so many columns together. This is the chance
# that a column of noise is taken to share something.
UNRELATED, UNRELATED_LEVEL = 8, 0.01
# Rows are compared in this many principal components.
COMPONENTS = 30

# Each row's links, and Leiden's resolution. Both are in the usual range for single cells.
NEIGHBOURS, RESOLUTION = 15, 0.7
# Each group is tested against this many of its closest. No more clusters are left than the second.
RIVALS, MOST_CLUSTERS = 3, 100
# A valley is sought in this many times as many rows as the larger of two touching communities has,
# on either side.
REACH = 2
# A window in a valley holds under this share of the rows of one on either group, by so many
# standard errors. The windows' widths are shares of the groups' distance.
VALLEY, CLEARLY, WINDOWS = 0.95, 2.2, (1 / 3, 1 / 2)
# Two groups meet end to end if under this share of either one's rows are linked to the other.
TOUCHING = 0.3
# There is a bottleneck if the cut at their border is under the first share of the usual one, or if
# the cuts within the second share of their rows from it are under the third, in the mean.
GAP_CUT, BORDER, BOTTLENECK = 0.05, 0.1, 0.68
# Steps of EM that tidy a given number of clusters. Their covariance is spherical by this share.
MIXTURE_STEPS, SPHERICAL = 20, 0.5
# The search runs as often as holds this many rows in all, and at most the second number of times.
RUN_ROWS, MOST_RUNS = 45_000, 7
# A resample has this share of the rows. There are as many as hold the second number of rows in all,
# within the limits that follow.
RESAMPLED, RESAMPLED_ROWS, RESAMPLES = 0.8, 50_000, (2, 8)

# Rules are fitted to this many rows. A segment has at least this share of an equal part of them.
RULE_ROWS, SMALLEST_SEGMENT = 10_000, 0.1
# Markers and the map are fitted to so many rows, of which a rare cluster has at least this share.
MAP_ROWS, LEAST_SHARE = 3000, 0.02
# The layout compares every pair of its rows. The others are placed among them.
LAYOUT_ROWS, PERPLEXITY = 1000, 10
# The exaggeration and the steps with which the layout gathers the clusters, and then opens them.
TIGHT, LOOSE = (4.0, 25), (1.3, 35)
# A part has about the first number of rows or more. There are as many parts as the second, or one
# for each so many rows as the third.
PART_ROWS, PARTS, ROWS_FOR_A_PART = 8, 20, 60
# Between parts on a line, in the layout's units. A row that is torn between two can fall there.
GAP = 3.0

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
