"""The scikit-learn classes. Each names its parameters and calls one method's `fit`.

`base` does all that they share. Searches are imported only inside `fit`, so that a saved model
loads and runs without compiled code.
"""
