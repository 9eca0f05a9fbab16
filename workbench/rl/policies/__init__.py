"""Trained policies: their files, the shipped ones, and choosing one."""
