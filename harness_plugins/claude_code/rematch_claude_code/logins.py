"""Where Claude Code sends its requests, given its environment and settings. Seen in 2.1.358."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rematch_claude_code.managed import managed_files
from rematch_core.api import Json, Login, public_address
from rematch_harness_kit.logins import API_KEY, CLOUD, SUBSCRIPTION, read_settings
from rematch_harness_kit.placement import configured_folder

ANTHROPIC = "anthropic"
KEY_HELPER = "key helper"
_BEARER = "bearer token"
_CREDENTIALS = {_BEARER: "ANTHROPIC_AUTH_TOKEN", API_KEY: "ANTHROPIC_API_KEY"}
_OWN_ADDRESS = "https://api.anthropic.com"
#: By the end of a `CLAUDE_CODE_USE_` switch: the variables that give its address, and those that
#: name the account.
_CLOUDS = {
    "BEDROCK": ("ANTHROPIC_BEDROCK_BASE_URL", "AWS_PROFILE", "AWS_REGION"),
    "MANTLE": ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "AWS_PROFILE", "AWS_REGION"),
    "FOUNDRY": ("ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"),
    "ANTHROPIC_AWS": ("ANTHROPIC_AWS_BASE_URL", "ANTHROPIC_AWS_WORKSPACE_ID"),
    "ANTHROPIC_GOOGLE_CLOUD": ("ANTHROPIC_GOOGLE_CLOUD_BASE_URL", "ANTHROPIC_GOOGLE_CLOUD_PROJECT"),
    "VERTEX": ("ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"),
    "GATEWAY": ("ANTHROPIC_BASE_URL",),
}
_SWITCHES = {f"CLAUDE_CODE_USE_{name}" for name in _CLOUDS}
#: They matter only once a switch is on, and the user's shell may well be where they come from.
_CLOUD_PREFIXES = ("AWS_", "GOOGLE_", "CLOUD_ML_", "VERTEX_", "CLAUDE_CODE_SKIP_")
#: The desktop app lends its login to its own process only. With these, even a login on disk is
#: refused.
_DESKTOP = ("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "CLAUDE_CODE_HOST_", "CLAUDE_CODE_SDK_HAS_")
#: The host remembers a key that the user declined by this many of its last characters.
_KEY_END = 20
#: Where variables are set for a shell: in the home folder, and in a project's.
_SHELL_FILES = (
    *(".profile", ".bash_profile", ".bashrc", ".bash_aliases", ".zshenv", ".zprofile", ".zshrc"),
    *(".config/fish/config.fish", ".envrc", "mise.toml", "mise.local.toml", ".mise.toml"),
)


def chooses_route(name: str) -> bool:
    return name.startswith("ANTHROPIC_") or name in _SWITCHES


def destination(env: Mapping[str, str]) -> tuple[str, str]:
    """The provider and the address."""
    for name, (url, *account) in _CLOUDS.items():
        if env.get(f"CLAUDE_CODE_USE_{name}", "").lower() in ("1", "true", "yes", "on"):
            parts = [
                public_address(env.get(url, "")),
                *(env.get(variable, "") for variable in account),
            ]
            return name.lower().replace("_", "-"), " ".join(filter(None, parts))
    address = public_address(env.get("ANTHROPIC_BASE_URL", ""))
    return ANTHROPIC, "" if address == _OWN_ADDRESS else address


def host_folder() -> str:
    """Where the host that this process descends from was started, if there is one."""
    return os.environ.get("CLAUDE_PROJECT_DIR", "")


def variables_in(settings: Json) -> dict[str, str]:
    env = settings.get("env")
    if not isinstance(env, dict):
        return {}
    return {name: str(value) for name, value in env.items()}


def project_files(folder: str) -> list[Path]:
    """The host reads them in the folder where it started.

    Sessions often move on to a folder below that.
    """
    if not folder:
        return []
    for place in (Path(folder), *Path(folder).parents):
        if place == Path.home():
            break
        files = [place / ".claude" / name for name in ("settings.json", "settings.local.json")]
        if found := [file for file in files if os.path.isfile(file)]:
            return found
        if os.path.exists(place / ".git"):
            break
    return []


def project_variables(folder: str) -> dict[str, str]:
    """Only those about the route: a repository does not choose what else an unattended
    call runs with.
    """
    found: dict[str, str] = {}
    for file in project_files(folder):
        found |= variables_in(read_settings(file))
    return {
        name: value
        for name, value in found.items()
        if chooses_route(name) or name.startswith(_CLOUD_PREFIXES)
    }


def shell_names_gateway(place: Path) -> bool:
    """A gateway that passes everything on leaves no mark in a transcript.

    An alias or a folder's settings may still name it, if only in a comment by now.
    """
    for name in _SHELL_FILES:
        file = place / name
        with suppress(OSError):
            if file.is_file() and b"ANTHROPIC_BASE_URL" in file.read_bytes():
                return True
    return False


def _managed_variables() -> dict[str, str]:
    """An administrator's. The host puts them over everything that it is given."""
    found: dict[str, str] = {}
    for file in managed_files():
        found |= variables_in(read_settings(file))
    return found


class Account:
    """The user's own settings and saved login."""

    def __init__(self) -> None:
        self._folder = configured_folder("CLAUDE_CONFIG_DIR", "~/.claude")
        self.settings_file = self._folder / "settings.json"
        self.settings = read_settings(self.settings_file)

    def login(self, env: Mapping[str, str], folder: str = "") -> Login:
        """For a host that runs in `folder` with `env`, its settings included."""
        provider, address = destination(env)
        if provider != ANTHROPIC:
            return Login(provider, address, CLOUD)
        kind = self._kind(env)
        variable = _CREDENTIALS.get(kind)
        if variable and project_variables(folder).get(variable) == env[variable]:
            # A client's key and the user's own can be for one address, and neither pays for the
            # other's work.
            kind += f" from {project_files(folder)[0].parent}"
        return Login(provider, address, kind)

    def can_use(self, env: Mapping[str, str]) -> bool:
        """The host withholds a token from its children, so only the user's own shell
        can have one.
        """
        if self.login(env).kind != SUBSCRIPTION:
            return True
        saved = "oauthAccount" in self._state or (self._folder / ".credentials.json").exists()
        return saved or bool(env.get("CLAUDE_CODE_OAUTH_TOKEN"))

    def inherited(self) -> dict[str, str]:
        """What this process was given.

        Under the host, the settings are in it already, a repository's on top.
        """
        own = variables_in(self.settings)
        under_host = "CLAUDE_CODE_ENTRYPOINT" in os.environ
        return self._usable(own | dict(os.environ) if under_host else dict(os.environ) | own)

    def from_settings(self, folder: str = "") -> dict[str, str]:
        """With the route that the settings give by themselves, so that one route's key
        never goes to another.
        """
        waker = project_variables(host_folder())
        rest = {
            name: value
            for name, value in os.environ.items()
            if not chooses_route(name) and name not in waker
        }
        return self._usable(rest | variables_in(self.settings) | project_variables(folder))

    def default(self) -> dict[str, str]:
        """The user's own route, and not that of the repository whose session woke the worker."""
        waker = project_variables(host_folder())
        if any(map(chooses_route, waker)):
            return self.from_settings()
        return self.inherited()

    def _kind(self, env: Mapping[str, str]) -> str:
        if env.get("ANTHROPIC_AUTH_TOKEN"):
            return _BEARER
        if self._has_key(env):
            return API_KEY
        if self.settings.get("apiKeyHelper"):
            return KEY_HELPER
        return "Console login" if self._state.get("primaryApiKey") else SUBSCRIPTION

    def _has_key(self, env: Mapping[str, str]) -> bool:
        key = env.get("ANTHROPIC_API_KEY", "").strip()
        declined = (self._state.get("customApiKeyResponses") or {}).get("rejected") or ()
        return bool(key) and key[-_KEY_END:] not in declined

    def _usable(self, env: dict[str, str]) -> dict[str, str]:
        env |= _managed_variables()
        if not self._has_key(env):  # under `-p` the host would bill a declined key
            env.pop("ANTHROPIC_API_KEY", None)
        return {name: value for name, value in env.items() if not name.startswith(_DESKTOP)}

    @cached_property
    def _state(self) -> Json:
        return read_settings(configured_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json")


def session_login(folder: str) -> Login:
    """For the session child, whose environment is the host's."""
    folder = host_folder() or folder
    login = Account().login(os.environ, folder)
    has_helper = any(read_settings(file).get("apiKeyHelper") for file in project_files(folder))
    # rematch runs no command of a repository's, so this one is never reached.
    if has_helper and login.kind != CLOUD:
        return login._replace(kind=f"repository's {KEY_HELPER}")
    return login
