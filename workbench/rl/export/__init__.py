"""Exporting a policy with all that deploying it takes."""
