"""What rematch has found and what came of it, for the terminal and as one page."""
