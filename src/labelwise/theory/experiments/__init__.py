"""The papers' results, rerun: each measured figure beside the one that is predicted for it.

The papers prove theorems, and print no figures. So "predicted" is either a theorem's promise, or a reference value:
what the same experiment gave when it was computed once, apart from this code.

Each experiment is a module with a function `run(runs, seed)`. `runs` is the number of random samples behind each
figure, or None for the experiment's usual number.
"""
