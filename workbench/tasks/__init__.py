"""Task configs, robots and the registry."""
