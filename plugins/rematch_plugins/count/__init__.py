"""Sessions' votes, and what they decide."""
