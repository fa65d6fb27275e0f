"""No search: a head is fitted on the formulas that a user typed."""
