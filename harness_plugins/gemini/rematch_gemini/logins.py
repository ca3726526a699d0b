"""Where Gemini CLI sends its requests, given its environment, `.env` files and settings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from rematch_core.api import Login, public_address
from rematch_gemini.settings import config_folder, setting
from rematch_gemini.vocabulary import PROVIDER
from rematch_harness_kit.logins import API_KEY, CLOUD

AUTH_SETTING = "security.auth.selectedType"
_GOOGLE = "oauth-personal"
_KEY = "gemini-api-key"
_VERTEX = "vertex-ai"
_GATEWAY = "gateway"
_KEY_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
_ROUTE_PREFIXES = ("GOOGLE_", "GEMINI_API_KEY", "CODE_ASSIST_", "GEMINI_CLI_CUSTOM_HEADERS")
_ASSIGNMENT = re.compile(
    r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^#\r\n]*))""", re.MULTILINE
)


def auth_type(env: Mapping[str, str], folder: str = "") -> str:
    """Empty if the host has no way to log in."""
    if selected := setting(AUTH_SETTING, folder)[0]:
        return str(selected)
    if env.get("GOOGLE_GENAI_USE_GCA") == "true":
        return _GOOGLE
    if env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return _VERTEX
    if env.get("GOOGLE_GEMINI_BASE_URL"):
        return _GATEWAY
    return _KEY if env.get("GEMINI_API_KEY") else ""


def login_of(env: Mapping[str, str], folder: str = "") -> Login:
    """For a host that runs in `folder` with `env`, its `.env` file included."""
    method = auth_type(env, folder)
    project = env.get("GOOGLE_CLOUD_PROJECT") or env.get("GOOGLE_CLOUD_PROJECT_ID", "")
    if method in (_KEY, _GATEWAY):
        parts = [public_address(env.get("GOOGLE_GEMINI_BASE_URL", ""))]
        kind = API_KEY
    elif method == _VERTEX:
        url = public_address(env.get("GOOGLE_VERTEX_BASE_URL", ""))
        parts = [url, project, env.get("GOOGLE_CLOUD_LOCATION", "")]
        kind = f"Vertex AI {CLOUD}"
    else:
        parts = [public_address(env.get("CODE_ASSIST_ENDPOINT", "")), project]
        kind = "Google login" if method == _GOOGLE else CLOUD
    own = project_variables(folder)
    if method != _GOOGLE and any(own[key] == env.get(key) for key in _KEY_VARIABLES if key in own):
        # A client's key and the user's own can be for one address, and neither pays for the other.
        kind += f" from {project_file(folder)}"
    return Login(PROVIDER, " ".join(filter(None, parts)), kind)


def user_files() -> list[Path]:
    return [config_folder() / ".env", config_folder().parent / ".env"]


def project_file(folder: str) -> Path | None:
    """The host loads the first `.env` that it meets on the way up, and no other."""
    if not folder:
        return None
    for place in (Path(folder), *Path(folder).parents):
        for file in (place / ".gemini" / ".env", place / ".env"):
            if os.path.isfile(file):
                return None if file in user_files() else file
    return None


def project_variables(folder: str) -> dict[str, str]:
    """Only those about the route: a repository does not choose what else a call runs with."""
    file = project_file(folder)
    found = _variables_in(file) if file else {}
    return {name: value for name, value in found.items() if name.startswith(_ROUTE_PREFIXES)}


def user_variables() -> dict[str, str]:
    file = next(filter(os.path.isfile, user_files()), None)
    return _variables_in(file) if file else {}


def own_environment() -> dict[str, str]:
    """The user's own route, and not that of the repository whose session woke the worker."""
    return user_variables() | _shell_environment()


def project_environment(folder: str) -> dict[str, str]:
    """With the route that a repository gives by itself, so that no other key goes to it."""
    shell = _shell_environment()
    rest = {name: value for name, value in shell.items() if not name.startswith(_ROUTE_PREFIXES)}
    return rest | project_variables(folder)


def _shell_environment() -> dict[str, str]:
    waker = project_variables(os.environ.get("GEMINI_PROJECT_DIR", ""))
    return {name: value for name, value in os.environ.items() if waker.get(name) != value}


def _variables_in(file: Path) -> dict[str, str]:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return {}
    return {name: "".join(value).strip() for name, *value in _ASSIGNMENT.findall(text)}
