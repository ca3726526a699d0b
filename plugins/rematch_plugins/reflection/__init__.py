"""Finding corrections in sessions, and turning them into entries."""
