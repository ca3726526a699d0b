"""Lessons as stored things, and as the user sees them."""
