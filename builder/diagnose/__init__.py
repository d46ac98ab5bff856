"""Finds the cause of a failure, in a log or on this host."""
