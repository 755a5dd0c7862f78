"""Classes of hypotheses: listed in a table, or described by a rule where a table would be too large."""
