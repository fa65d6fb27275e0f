"""The two papers' experiments, and the methods that they compare with."""
