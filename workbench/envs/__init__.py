"""The envs and their configs."""
