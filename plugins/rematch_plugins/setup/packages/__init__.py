"""Listing, writing, installing and testing plugins."""
