"""A randomised test of one entry."""
