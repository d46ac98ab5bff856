"""Turns rendered cells into images and wheels."""
