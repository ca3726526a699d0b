"""Finding redirects, and turning them into entries."""
