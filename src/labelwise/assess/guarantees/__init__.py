"""Decision rules that meet a demand, by fixed-sequence testing (Learn then Test)."""
