"""Offering kept entries to similar repositories."""
