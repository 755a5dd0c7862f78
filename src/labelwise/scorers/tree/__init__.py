"""A tree over the labels, so that training and predicting cost about the logarithm of their number."""
