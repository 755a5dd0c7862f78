"""Dimensions: numbers that say how hard a finite class of hypotheses is to learn.

A search finds each with a witness, the points and hypotheses that show it. `verify` checks a witness by separate code.
"""
