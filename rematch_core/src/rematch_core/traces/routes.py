"""Who has seen a session's words: a provider, an address and a kind of login.

Never a credential.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable
from urllib.parse import urlsplit

from rematch_core.base.files import write_atomic
from rematch_core.base.root import Root

if TYPE_CHECKING:
    from rematch_core.traces.summary import Session

#: A part of a path that is this long may be a key.
_KEY_LENGTH = 16


class Login(NamedTuple):
    """Where a host sends its requests, and who pays."""

    provider: str
    #: From `public_address`, or a cloud's project or profile. Empty for the provider's own.
    address: str
    #: In words that follow "your", such as "subscription" or "API key".
    kind: str

    def __str__(self) -> str:
        where = f" at {self.address}" if self.address else ""
        return f"your {self.kind} for {self.provider}{where}"


class Clue(NamedTuple):
    """What a transcript and the host's settings say about a session whose login was not
    recorded.
    """

    provider: str
    #: None for wherever the host's settings put that provider.
    address: str | None = None
    #: False if something suggests that it ran elsewhere, such as settings that have changed since.
    sure: bool = True
    #: A variable in the shell could have led it elsewhere and left no sign, so the user is asked.
    assumed: bool = False

    def fits(self, login: Login) -> bool:
        return self.provider == login.provider and self.address in (None, login.address)


@dataclass(frozen=True)
class StoredRoute:
    """What is known of a session's route. Sessions that share one may be quoted in one call."""

    runner: str
    provider: str = ""
    #: The first word of the model's name. One gateway passes each family on to another maker.
    family: str = ""
    #: A `Login` if it was recorded. None if there is nothing to match, as when the user named the
    #: runner.
    seen_by: Login | Clue | None = None


@dataclass(frozen=True)
class Route:
    """Whom to ask. An empty provider or model, or no login, is the runner's default."""

    runner: str
    provider: str = ""
    model: str = ""
    login: Login | None = None

    def __str__(self) -> str:
        address = self.login.address if self.login else ""
        return " ".join(filter(None, (self.runner, self.provider, address, self.model)))


class Obstacle(StrEnum):
    """Why no model can be asked."""

    SWITCHED_OFF = "switched-off"
    NO_RUNNER = "no-runner"
    UNKNOWN_ROUTE = "unknown-route"
    DECLINED = "declined"
    UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class NoModel:
    """Stands in for a route when no model can be asked."""

    reason: Obstacle
    #: For the user: the cause, and what to run.
    text: str


@runtime_checkable
class RoutedRunner(Protocol):
    """A `ModelRunner` that can tell where a call would go.

    It must send a call to `call.login`, or raise.
    """

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> Sequence[Login]:
        """Those that it could use now, its default first. The route's sessions ran in `folders`."""

    def clue(self, session: "Session") -> Clue:
        """It is asked for thousands of sessions, and must not depend on which session
        woke the worker.
        """

    def remedy(self, login: Login) -> str:
        """What the user can do about a login that is out of reach."""

    def model_to_ask(self, login: Login, model: str) -> str:
        """`model`, unless this login would pay extra for it.

        For none, the configured default if that is known.
        """


def public_address(url: str) -> str:
    """A URL without the parts that can hold a credential. It still tells two gateways apart."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return _digest(url)
    if not parts.netloc:
        return _digest(url) if url.strip() else ""
    segments = [
        part if len(part) < _KEY_LENGTH else _digest(part) for part in parts.path.split("/")
    ]
    host = parts.netloc.rpartition("@")[2].lower()
    return f"{parts.scheme}://{host}{'/'.join(segments).rstrip('/')}"


def record_login(root: Root, session: str, login: Login) -> None:
    """Beside the trace and not in it, so that an address is erased with the session and
    never exported.
    """
    if login != recorded_login(root, session):
        write_atomic(_file(root, session), json.dumps({"format": 1, **login._asdict()}))


def recorded_login(root: Root, session: str) -> Login | None:
    try:
        stored = json.loads(_file(root, session).read_bytes())
        return Login(stored["provider"], stored["address"], stored["kind"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _file(root: Root, session: str) -> Path:
    return root.traces / session / "login.json"


def _digest(text: str) -> str:
    return "~" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
