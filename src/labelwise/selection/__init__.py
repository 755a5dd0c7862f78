"""Folds, and the pick among candidates."""
