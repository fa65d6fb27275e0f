"""What the methods without a target share.

`components` standardises columns and gives their principal components. `noise` tests which of those
could be noise. `tsne` says which rows are neighbours, and how well a map keeps them so. `windows`
lists the stretches of a spectrum that a map may read, and `decoding` leads back to the columns.
"""
