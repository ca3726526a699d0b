"""The rules that a repository holds for its team, and following them on this machine."""
