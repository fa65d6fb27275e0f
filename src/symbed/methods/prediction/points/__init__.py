"""A score of whole points for two classes: `style="points"`.

The plain search runs on the `conditions` alone, with labels that a `teacher` has softened, and
`scoring` turns their weights into points.
"""
