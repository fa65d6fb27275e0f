"""The search with a target. The free style adds the step `nested`, and drops most of `sense`.

A model is a set of `piece`s, of which one or two make an effect. The `catalogue` lists those that
are known beforehand, and `tables`, `tallies` and `indexes` propose more that suit a model's errors.
`screening` rates them all at once, `search` tries the best, and `sense` judges what it gets.
`sizes` fills the front, and `finishing` shrinks and rounds.
With many classes, `classes` fits the scores, and `markers` offers a rival model.
"""
