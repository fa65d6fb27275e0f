"""GPE-AE: an evolved encoder, judged by a neural decoder. `gpu` is `loss` on a GPU."""
