"""Journal rows and session events as immutable files, and an index of any machine's."""
