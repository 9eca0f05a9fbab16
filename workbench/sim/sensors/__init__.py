"""Sensors. Each updates inside the step program, so a replay never shows an old reading."""
