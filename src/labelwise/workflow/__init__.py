"""From files to a certified model, and from a model and a file to predictions."""
