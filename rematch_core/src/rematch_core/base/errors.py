"""Expected failures. Each message says what happened and what to do next."""

from collections.abc import Mapping

#: The command that mends a damaged root.
REPAIR = "rematch doctor --repair"


class RematchError(Exception):
    """A failure that the user can act on; the CLI prints it without a traceback."""


class Unavailable(RematchError):
    """Something that a plugin provides is not installed, is disabled or failed to load."""


class NewerFormat(RematchError):
    """Something stored has a format that this rematch does not know."""

    def __init__(self, what: object) -> None:
        super().__init__(f"{what} was written by a newer rematch. Upgrade rematch to read it.")

    @classmethod
    def check(cls, data: Mapping[str, object], known: int, what: object) -> None:
        """Raise if the `format` of `data` is past the `known` one."""
        found = data.get("format")
        if isinstance(found, int) and found > known:
            raise cls(what)
