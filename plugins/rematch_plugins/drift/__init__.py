"""Making kept entries stale when their world changes."""
