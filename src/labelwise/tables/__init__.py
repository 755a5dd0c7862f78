"""Files and frames as tables, with the kind and the role of each column."""
