"""The Z set: one evolved tree of statistics, whose marked nodes are the features."""
