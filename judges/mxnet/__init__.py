"""MXNet checkpoints, and what MXNet computes for them. Nothing here imports MXNet."""
