"""Configs, checks, errors, files, name matching and tables. Nothing here uses Warp or torch."""
