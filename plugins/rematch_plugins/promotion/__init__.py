"""Sharing an entry that two repositories have kept."""
