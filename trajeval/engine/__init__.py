"""Runs aggregators over paired rows, on threads, and merges their states in order."""
