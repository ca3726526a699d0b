"""Expected failures. Each message says what happened and what to do next."""


class RematchError(Exception):
    """A failure that the user can act on; the CLI prints it without a traceback."""


class Unavailable(RematchError):
    """Something that a plugin provides is not installed, is disabled or failed to load."""


class NewerFormat(RematchError):
    def __init__(self, what: object) -> None:
        super().__init__(f"{what} was written by a newer rematch. Upgrade rematch to read it.")
