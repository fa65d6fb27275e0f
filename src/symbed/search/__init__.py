"""How formulas are searched for, whatever they are judged by.

`run` spreads work over cores and knows when to stop. `forest` makes and varies the papers' trees,
`evolution` is their generational loop, and `thesis` holds the settings that GPE-AE and GP-MaL
share. No result depends on which thread computed what.
"""
