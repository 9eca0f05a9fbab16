"""The eight managers, and the machinery that runs a term in its torch or its Warp form."""
