"""The editor that needs no model."""
