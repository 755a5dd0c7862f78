"""The estimators, and the one search that picks a scorer and a decision rule for them."""
