"""Listing plugins."""
