"""Sessions' votes, and what they decide about each entry."""
