"""Hands built cells on: to a registry, a wheel index, GitHub Actions and a report."""
