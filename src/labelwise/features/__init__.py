"""Columns to features, each group scaled so that none drowns the others."""
