"""The first ten minutes in one command."""
