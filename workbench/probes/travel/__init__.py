"""Time travel: what was stored of past steps, simulating them again, and recordings."""
