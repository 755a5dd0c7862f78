"""Scores to label sets under a loss."""
