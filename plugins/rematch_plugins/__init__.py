"""The built-in features. Each is a plugin of its own, and uses only what an outsider can use."""
