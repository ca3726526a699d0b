"""`rematch check`: trying rules on the lines that a change adds."""
