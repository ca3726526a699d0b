"""The database: the journal, and the indexes of entries, sessions, corrections and votes."""
