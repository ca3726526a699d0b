"""Carrying entries from one machine to another in a folder: `library export` and `library import`."""
