"""The tuning numbers of a score of points."""

MOST_POINTS = 5
# Thresholds for each column, and for each index.
KNOTS, INDEX_KNOTS = 12, 7
# More for those that are in the model, and what one of these costs on top, in nats.
FINE_KNOTS, FINE_PRICE = 30, 1.0
# Indexes are made of so many columns, those that are most tied to the class.
PAIRED = 10
# Columns are alike if their ranks are this correlated.
ALIKE = 0.5
# In nats, on top of a piece's price. An index must also gain this much for each row.
THRESHOLD_PRICE, INDEX_PRICE, INDEX_SHARE = 0.5, 2.0, 0.002
# In nats: what each point of the largest weight must gain, as small numbers are easier to add.
POINT_PRICE = 0.2
# A condition that was picked from many uses up about this many degrees of freedom. The log odds are
# shrunk to match, so that the chances hold on new rows.
FREEDOM = 2.5
# The teacher's most effects, and its share in each label. With less noise, each row tells more, so
# rows then weigh this many times as much.
TEACHER_EFFECTS, TEACHER_SHARE, EMPHASIS = 12, 0.7, 6.0
