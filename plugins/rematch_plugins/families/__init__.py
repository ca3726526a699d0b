"""Splitting an entry that works on one model family and not on another."""
