"""Finding texts that share their meaning, with a small local model."""
