"""From Isaac Lab's configs to ours. `task.translate` is the way in."""
