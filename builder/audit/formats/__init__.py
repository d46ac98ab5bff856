"""Readers of file formats. Each raises `Corrupt` for bytes that it cannot make sense of."""
