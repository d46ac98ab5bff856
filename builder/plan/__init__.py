"""Turns a spec into cells, kept or dropped."""
