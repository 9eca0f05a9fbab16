"""Sensors that cast rays at Tier 1, whichever engine steps it."""
