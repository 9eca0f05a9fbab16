"""Jacobians, the mass matrix and the efforts that hold against gravity, from Tier 1 and so on any engine."""
