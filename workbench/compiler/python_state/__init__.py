"""Finds the Python values that a term reads, so that its kernel is not used after one of them has changed."""
