"""Try scorers and decision rules on held-out training rows, and keep the pair of least loss."""
