"""Skills and hooks: their content, their state, and the checks that they must pass."""
