"""The observation manager and its groups."""
