"""The papers' shared machinery.

`genome` grows, crosses and mutates trees, `loop` runs the generations, and `checkpoint` saves
them. `thesis` holds the settings that GPE-AE and GP-MaL share.
"""
