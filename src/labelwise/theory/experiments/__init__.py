"""The papers' results, rerun: what was measured beside what the theory predicts."""
