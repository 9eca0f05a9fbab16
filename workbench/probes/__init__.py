"""Ways to look into a running env. They attach through hooks, change nothing, and have no UI."""
