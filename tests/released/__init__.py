"""What each release offered and stored, written by its own code. The tests here hold later code to it."""
