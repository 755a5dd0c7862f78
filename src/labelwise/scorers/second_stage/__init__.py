"""Boosted trees that rerank a shortlist, together with the labels whose names match the text."""
