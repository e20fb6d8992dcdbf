"""Owners’ decisions on rubrics."""
