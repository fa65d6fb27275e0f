"""The default search without a target.

`unrelated` finds columns to ignore, and `catalogue` lists the atoms. A `tournament` runs each
`chain` on the `loss`. `writing` gives the winners formulas, and `decoding` fits their decoders.
"""
