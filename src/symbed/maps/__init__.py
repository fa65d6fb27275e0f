"""What the methods that draw a map share.

`unrelated` sets columns of noise aside, `neighbourhoods` finds which rows are near each other, and
`divergence` says how well a map keeps them so. `components` gives principal components, and
`decoding` leads from features back to the columns.
"""
