"""Model files: one zip of a JSON manifest and plain NumPy arrays."""
