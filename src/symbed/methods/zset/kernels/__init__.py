"""The Z set's compiled statistics, and the two learners of its fitness."""
