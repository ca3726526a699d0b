"""Keeping a project whole when its names change."""
