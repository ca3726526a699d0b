"""The hook modes, and the hooks that come with rematch."""
