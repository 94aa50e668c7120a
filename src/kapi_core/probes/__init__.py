"""Measurements of how far back a network remembers. Internal."""
