"""Why an entry is what it is."""
