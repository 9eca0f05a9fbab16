"""Robots and objects as terms see them: their data, writers, drives and wrenches."""
