"""The scikit-learn classes. Each names its parameters and joins a search to an objective.

`base` does all that they share. Searches are imported only inside `fit`, so that a saved model
loads and runs without compiled code.
"""
