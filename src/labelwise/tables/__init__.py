"""Files to tables, and columns to features and labels."""
