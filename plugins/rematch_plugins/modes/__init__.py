"""The hook modes."""
