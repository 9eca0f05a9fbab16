"""Trainer adapters, training and policies."""
