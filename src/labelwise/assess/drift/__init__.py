"""Whether new rows, with no labels, still come from the source that a model was trained on."""
