"""The GitHub Copilot CLI adapter. Quirks noted here were seen on 1.0.102."""

NAME = "copilot"
