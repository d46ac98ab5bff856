"""Pins every input of a cell in matrix.lock."""
