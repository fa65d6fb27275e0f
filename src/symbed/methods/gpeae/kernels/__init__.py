"""The decoder's trainers: `decoder` for one core, and `batched` for a GPU."""
