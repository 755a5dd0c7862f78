"""How work is run: compiled, in parallel, seeded, reported and written to disk."""
