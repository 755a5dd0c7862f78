"""Confidence bounds on arrays of numbers. Each holds with probability 1 - delta for independent draws."""
