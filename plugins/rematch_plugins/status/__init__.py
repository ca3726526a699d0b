"""How rematch is doing."""
