"""Hypothesis classes: as a table, or implicit where a table would be too large."""
