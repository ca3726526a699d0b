"""The whole loop, on bundled sessions."""
