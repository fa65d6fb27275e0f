"""A score of whole points for two classes, or for survival: `style="points"`.

The plain search runs on the `conditions` alone, with labels that a `teacher` has softened, and
`scoring` turns their weights into points.
"""
