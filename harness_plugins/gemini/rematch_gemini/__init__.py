"""The Gemini CLI adapter. Quirks noted here were seen on 0.72.0."""

NAME = "gemini"
