"""Shipping an entry to a team, or to a fork of a harness, as a git branch."""
