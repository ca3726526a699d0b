"""What the adapters share in telling where a host sends its requests."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from rematch_core.api import (
    Json,
    LiveSession,
    Login,
    RematchError,
    Root,
    parse_object,
    public_address,
    record_login,
)

#: Kinds of login.
SUBSCRIPTION = "subscription"
API_KEY = "API key"
CLOUD = "cloud account"
#: By a word in a provider's name: the variables that say which account or resource it is.
_ACCOUNT_VARIABLES = {
    "bedrock": ("AWS_PROFILE", "AWS_REGION"),
    "vertex": ("GOOGLE_CLOUD_PROJECT", "GOOGLE_VERTEX_PROJECT"),
    "azure": ("AZURE_RESOURCE_NAME", "AZURE_OPENAI_RESOURCE_NAME"),
}
#: Hosts, or their libraries, take these providers' addresses from `NAME_BASE_URL`.
_MOVABLE = ("anthropic", "openai", "xai")
SAME_SHELL = (
    "Start {program} as you did then, or run `rematch reflect` in a shell with the same settings."
)


def note_login(root: Root, session: LiveSession, find: Callable[[], Login]) -> None:
    """Call it when a prompt is about to be sent.

    The last route wins, since a host sends it the whole conversation.
    """
    try:
        if session.active:
            record_login(root, session.key, find())
    except Exception as error:  # the prompt itself must still be traced
        root.log_crash("Recording the session's route", error)


def address_of(provider: str, url: str, env: Mapping[str, str] = os.environ) -> str:
    """The configured `url`, and whatever in the environment can lead that provider's
    library elsewhere.
    """
    override = env.get(re.sub(r"\W", "_", provider).upper() + "_BASE_URL", "")
    parts = [public_address(url), public_address(override)]
    for word, names in _ACCOUNT_VARIABLES.items():
        if word in provider:
            parts += [env.get(name, "") for name in names]
    return " ".join(dict.fromkeys(filter(None, parts)))


def shell_can_move(provider: str) -> bool:
    """Whether a variable alone can lead this provider's requests to another address or account."""
    return provider in _MOVABLE or any(word in provider for word in _ACCOUNT_VARIABLES)


def read_settings(path: Path) -> Json:
    """Hosts do without a file that they cannot read."""
    with suppress(OSError, RematchError):
        return parse_object(path.read_bytes(), path)
    return {}


def redirects_since(files: Iterable[Path], provider: str, since: float) -> bool:
    """Whether a file that has changed since then gives addresses, and names the provider."""
    for file in files:
        with suppress(OSError):
            text = file.read_bytes().lower() if file.stat().st_mtime > since else b""
            if b"baseurl" in text and provider.lower().encode() in text:
                return True
    return False


def login_of_model(route: Json) -> Login:
    """From what an extension of Pi or omp reports of the model in use."""
    kind = SUBSCRIPTION if route.get("oauth") else API_KEY
    return Login(route["provider"], address_of(route["provider"], route.get("url") or ""), kind)
