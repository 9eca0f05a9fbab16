"""Stepping the physics."""
