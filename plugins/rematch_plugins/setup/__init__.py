"""Setting rematch up, configuring it, and finding out why it is not working."""
