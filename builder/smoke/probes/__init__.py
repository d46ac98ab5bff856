"""Scripts that run inside a cell's environment, on Python 3.8 or later. None imports builder, or another probe.

A probe exits 0 if it passed, 77 if it does not apply, and anything else if it failed. Its last line says why.
"""
