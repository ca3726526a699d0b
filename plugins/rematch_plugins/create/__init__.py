"""Staging an entry that the user wrote."""
