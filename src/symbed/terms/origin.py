"""Writes a quantity that is counted from another origin."""

from symbed.formula.tree import Tree, call, constant


def shift_origin(base: Tree, by: float) -> Tree:
    """`base - by`, written without a negative constant."""
    return call("sub" if by > 0 else "add", base, constant(abs(by))) if by else base
