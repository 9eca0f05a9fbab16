"""Measuring how well a policy does its task, and filming it."""
