"""Scripts that generate and check parts of the project."""
