"""Boosted trees. LightGBM trains them, and they are kept and run without it."""
