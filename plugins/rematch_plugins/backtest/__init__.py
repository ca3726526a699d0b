"""Where an entry would have applied in stored history."""
