"""Isaac Lab's config classes, as far as they differ from ours. They only hold values."""
