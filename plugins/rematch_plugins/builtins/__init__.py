"""The three hooks that come with rematch."""
