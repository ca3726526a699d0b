"""Finding texts that share their words."""
