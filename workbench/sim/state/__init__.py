"""Tier 1 of the whole scene, and the kernels that keep it in step with the engine."""
