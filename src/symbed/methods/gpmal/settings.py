"""The numbers of GP-MaL's fitness. `evolution.thesis` has the search's."""

# Ordering all neighbours costs rows² log rows, so a larger table is judged on a sample.
MAX_ROWS = 5000
# The thesis's standard deviation, in ranks, of the credit for a neighbour out of place.
RANK_TOLERANCE = 20
# Past this, a squared distance overflows.
LARGEST_OUTPUT = 1e150
