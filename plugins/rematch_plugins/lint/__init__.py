"""The `lint` command, the rules, and the readers of text that the rules share."""
