"""Whether to trust a model.

`splits` sets rows aside, `trials` repeats the search without them beside the `baselines`, and
`scores` pools the results. `drivers` says which columns matter, and how steadily. `verdict` puts
it in a sentence, and `assess` gathers all of it.
"""
