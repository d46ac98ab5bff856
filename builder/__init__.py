"""One matrix.yaml to judged, locked, audited and tested GPU images and wheels."""

__version__ = "0.1.0"
