"""Finding out why rematch is not working, and repairing what it stores."""
