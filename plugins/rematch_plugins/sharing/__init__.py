"""Everything that leaves this machine, and the checks on it."""
