"""Training many variants of a task, in one simulation where they can share it."""
