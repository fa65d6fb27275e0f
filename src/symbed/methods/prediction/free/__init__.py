"""The search with a target whose terms may nest: `style="free"`.

A `task` holds what all the steps need, and `catalogue` lists its atoms. `first_look` tries for a
law, a `committee` forms a teacher, each `chain` anneals on the `loss`, and `finishing` rounds.
"""
