"""Listing, installing and testing plugins."""
