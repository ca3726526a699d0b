"""The only code that changes an entry."""
