"""Staging a better sibling of a skill, and replacing the original once the sibling is kept."""
