"""Estimators that solve one learning problem with a learner for another, which is called a reduction."""
