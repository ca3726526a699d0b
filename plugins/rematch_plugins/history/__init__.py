"""Importing, trimming and forgetting sessions, and telling which project each belongs to."""
