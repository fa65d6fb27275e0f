"""Whether to trust a model.

`copies` and `leaks` check the table. `splits` sets rows aside, `trials` repeats the search without
them beside the `baselines`, and `scores`, `chances` and `sizes` pool the results in the `measures`.
`shares` says which columns matter, and `stability` and `effects` how steadily. `verdict` puts it in
words, and `assess` gathers all of it.
"""
