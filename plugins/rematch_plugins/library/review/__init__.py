"""Walking through what waits for the user."""
