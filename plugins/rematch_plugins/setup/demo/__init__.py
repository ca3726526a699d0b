"""`rematch demo`: the real loop, on made-up sessions and canned model replies."""
