"""Configs of the simulation and of what is in the scene."""
