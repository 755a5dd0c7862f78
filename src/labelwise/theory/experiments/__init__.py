"""The papers' results, rerun: what was measured beside what the theory predicts.

Each experiment is a module with a function `run(runs, seed)`. `runs` is the number of samples behind each figure, or
None for the experiment's usual number.
"""
