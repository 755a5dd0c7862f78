"""Features to per-label probabilities or values."""
