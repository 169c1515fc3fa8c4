"""Judges shape inference."""
