"""Staging an entry from the user's words or from a folder."""
