"""A score of whole points for two classes: `style="points"`.

The plain search runs on the `conditions` alone, and `scoring` turns their weights into points.
"""
