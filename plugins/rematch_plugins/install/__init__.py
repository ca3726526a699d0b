"""Installing adapters, and switching rematch on and off."""
