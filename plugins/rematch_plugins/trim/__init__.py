"""Keeping the traces within their bound."""
