"""The step program, its capture as graphs, and what watches over a capture."""
