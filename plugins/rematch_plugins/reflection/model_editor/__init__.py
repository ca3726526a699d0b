"""The model that writes lessons down as entries."""
