"""Where Codex sends its requests, given its configuration. Seen in 0.177.4."""

import json
import os
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from rematch_codex.home import codex_home
from rematch_core.api import Json, Login, RematchError, parse_toml
from rematch_harness_kit.logins import API_KEY, CLOUD, SUBSCRIPTION, address_of, read_settings

OPENAI = "openai"
KEY_VARIABLE = "CODEX_API_KEY"


def settings_file(profile: str = "") -> Path:
    return codex_home() / (f"{profile}.config.toml" if profile else "config.toml")


def read_toml(path: Path) -> Json:
    with suppress(OSError, RematchError):
        return parse_toml(path.read_bytes(), path)
    return {}


def settings_with(profile: str) -> Json:
    settings = read_toml(settings_file())
    if not profile:
        return settings
    return _merged(settings, read_toml(settings_file(profile)))


def login_of(settings: Json, provider: str, *, with_key: bool) -> Login:
    """`with_key` says that the host takes `CODEX_API_KEY`, as only `codex exec` does."""
    table = settings.get("model_providers", {}).get(provider, {})
    url = settings.get("openai_base_url", "") if provider == OPENAI else table.get("base_url", "")
    address = address_of(provider, url)
    if "bedrock" in provider:
        account = [table.get("aws", {}).get(name, "") for name in ("profile", "region")]
        return Login(provider, " ".join(filter(None, [address, *account])), CLOUD)
    if provider != OPENAI and not table.get("requires_openai_auth"):
        return Login(provider, address, API_KEY if table.get("env_key") else "configured login")
    if with_key and os.environ.get(KEY_VARIABLE):
        return Login(provider, address, API_KEY)
    saved = read_settings(codex_home() / "auth.json")
    if saved.get("tokens") and saved.get("auth_mode") != "apikey":
        return Login(provider, address, SUBSCRIPTION)
    return Login(provider, address, API_KEY if saved else "saved login")


def session_login(transcript: str) -> Login:
    """For the session child.

    No event names the provider, and options can override the configuration.
    """
    words = host_arguments()
    settings = settings_with("".join(option_values(words, "-p", "--profile")[-1:]))
    for override in option_values(words, "-c", "--config"):
        settings = _merged(settings, _parsed(override))
    provider = _recorded_provider(transcript) or settings.get("model_provider") or OPENAI
    return login_of(settings, provider, with_key="exec" in words)


def _recorded_provider(transcript: str) -> str:
    with suppress(OSError, ValueError, LookupError), open(transcript, "rb") as rollout:
        return str(json.loads(rollout.readline())["payload"]["model_provider"] or "")
    return ""


def host_arguments() -> list[str]:
    with suppress(psutil.Error, OSError, SystemError):
        for process in psutil.Process().parents():
            if process.name().startswith("codex"):
                return process.cmdline()
    return []


def option_values(words: Sequence[str], short: str, long: str) -> list[str]:
    found = []
    for word, following in pairwise([*words, ""]):
        if word in (short, long):
            found.append(following)
        elif word.startswith((f"{long}=", short)):
            found.append(word.removeprefix(long).removeprefix(short).removeprefix("="))
    return found


def _parsed(override: str) -> Json:
    """A value that is not TOML is a string."""
    key, _, value = override.partition("=")
    for text in (value, json.dumps(value)):
        with suppress(ValueError):
            return tomllib.loads(f"{key} = {text}")
    return {}


def _merged(base: Json, over: Json) -> Json:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged
