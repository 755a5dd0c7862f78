"""The estimators that choose a scorer and a decision rule for a loss."""
