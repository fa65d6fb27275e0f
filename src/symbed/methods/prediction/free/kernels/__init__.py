"""Compiled heads: least squares, and multinomial logistic regression."""
