"""The core of rematch. Plugins import `rematch_core.api` and nothing else from here."""
