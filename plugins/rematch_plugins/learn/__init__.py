"""The whole job in one command."""
