"""Erasing a session or a branch."""
