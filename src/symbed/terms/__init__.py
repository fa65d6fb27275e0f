"""The kinds of term that two or more methods propose.

Of one column: the user's `patterns`. Of several: `scales`, whose `members` are signed and
standardised, and the `balances` of a composition. Of a sequence: `windows`, in `families` that are
computed together. `nesting` mutates terms for the free style. `rotation` and `markers` find the
columns that belong to a component or to a class.
"""
