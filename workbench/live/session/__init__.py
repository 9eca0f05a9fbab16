"""What a dashboard shows and acts on: an env with its probes, or a recording."""
