"""The commands that make, judge and export policies."""
