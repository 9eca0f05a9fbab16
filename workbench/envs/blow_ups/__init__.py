"""Finds blow-ups inside the graph: values that are not finite, or far past any honest size."""
