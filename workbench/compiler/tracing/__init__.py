"""Runs torch code once, and writes down its operations."""
