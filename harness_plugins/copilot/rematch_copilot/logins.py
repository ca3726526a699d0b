"""Where Copilot CLI sends its requests, given its environment."""

from collections.abc import Mapping

from rematch_copilot.vocabulary import GITHUB
from rematch_core.api import Login, public_address
from rematch_harness_kit.logins import API_KEY, SUBSCRIPTION

PROVIDER_URL = "COPILOT_PROVIDER_BASE_URL"
_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


def login_of(env: Mapping[str, str]) -> Login:
    if url := env.get(PROVIDER_URL):
        return Login(env.get("COPILOT_PROVIDER_TYPE") or "openai", public_address(url), API_KEY)
    server = env.get("COPILOT_GH_HOST") or env.get("GH_HOST", "")
    address = "" if server in ("", "github.com") else public_address(f"https://{server}")
    # A token in the environment beats the saved login, and can be another account's.
    kind = "GitHub token" if any(map(env.get, _TOKENS)) else SUBSCRIPTION
    return Login(GITHUB, address, kind)
