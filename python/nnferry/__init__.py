"""Carry a trained model to where it must run, and show that it still computes the same thing."""

from ._native import __version__

__all__ = ["__version__"]
