"""Judges converted models in the real runtimes, whatever nnferry's own verdict was."""
