"""Cutting a large skill into a router and units."""
