"""Combinatorial dimensions of a finite class. A search finds each witness, and `verify` checks it on its own."""
