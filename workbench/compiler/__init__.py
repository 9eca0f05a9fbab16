"""Compiles torch code into a Warp kernel with a thread per env. `compiled.py` runs the passes in order."""
