"""Majority votes of copies of one learner, each trained on rows chosen by index alone."""
