"""The tasks that are written as direct envs."""
