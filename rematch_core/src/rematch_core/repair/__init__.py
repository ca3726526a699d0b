"""Finding damage in a root, and mending it."""
