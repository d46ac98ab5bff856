"""Writes one folder for each cell under images/."""
