"""Judges conversions between opsets."""
