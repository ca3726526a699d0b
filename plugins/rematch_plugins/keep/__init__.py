"""The keep policies."""
