"""What can be said of a model on rows that it has not seen."""
