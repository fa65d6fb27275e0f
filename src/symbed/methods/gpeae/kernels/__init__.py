"""The compiled parts of GPE-AE's loss.

`decoder` trains a network on one core, and `batched` trains many on a GPU. `ridge` fits the solved
decoder, and `prior` measures how far an embedding is from a standard normal.
"""
