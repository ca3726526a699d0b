"""Keeping one person's machines in step through git."""
