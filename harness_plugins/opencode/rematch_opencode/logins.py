"""Where OpenCode sends a provider's requests, given its resolved configuration."""

from rematch_core.api import Json, Login
from rematch_harness_kit.logins import API_KEY, SUBSCRIPTION, address_of, read_settings
from rematch_opencode.places import data_folder


def addresses_in(configuration: Json) -> dict[str, str]:
    """The address that the configuration gives each provider. `server.js` picks the same."""
    found = {}
    for name, provider in (configuration.get("provider") or {}).items():
        options = provider.get("options") or {}
        found[name] = options.get("baseURL") or options.get("endpoint") or provider.get("api") or ""
    return found


def login_of(provider: str, addresses: dict[str, str]) -> Login:
    saved = read_settings(data_folder() / "auth.json").get(provider) or {}
    kind = SUBSCRIPTION if saved.get("type") == "oauth" else API_KEY
    return Login(provider, address_of(provider, addresses.get(provider) or ""), kind)
