"""Writes a first matrix.yaml for an existing project."""
