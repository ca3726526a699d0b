"""rematch's entries in `hooks.json` and `config.toml`, found by what they are and never
by a marker.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rematch_codex import NAME
from rematch_codex.live import CHILD_EVENTS
from rematch_core.api import OFF_VARIABLE, Json, RematchError
from rematch_harness_kit.launcher import SERVE, powershell_line, shell_line
from rematch_harness_kit.mcp import mcp_hook
from rematch_harness_kit.user_config import JsonConfig, TomlConfig

#: Pairs of a hook's key in the trust that Codex stores, and its new key, if it has one.
Moves = Sequence[tuple[str, str]]

SERVER = "rematch"
HOOKS_FILE = "hooks.json"
SETTINGS_FILE = "config.toml"
_OUR_COMMAND = re.compile(rf"harnesses[/\\]{NAME}[/\\]launch")
#: The first event waits for Python to start. Codex allows SessionEnd no more than three seconds.
_START_SECONDS = 10
_END_SECONDS = 3
#: Past about 2,500 tokens, Codex would swap added context for a preview.
_CONTEXT_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart")
_CONTEXT_TOKENS = 10_000
#: Codex starts the child with few variables, and the worker that the child starts has to run
#: `codex` itself.
_VARIABLES = (
    *(OFF_VARIABLE, "CODEX_HOME", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "DBUS_SESSION_BUS_ADDRESS"),
    *("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "SSL_CERT_DIR"),
    *(
        "OPENAI_BASE_URL",
        "OPENAI_ORGANIZATION",
        "OPENAI_PROJECT",
        "CODEX_OSS_BASE_URL",
        "CODEX_OSS_PORT",
    ),
    *(
        "AWS_PROFILE",
        "AWS_REGION",
        "AWS_DEFAULT_REGION",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
    ),
    *(
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_CA_BUNDLE",
    ),
    *(
        "AWS_ROLE_ARN",
        "AWS_ROLE_SESSION_NAME",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    ),
    *("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
)


def our_hooks(launcher: Path) -> dict[str, Json]:
    """Codex asks the user to review a hook again whenever anything here changes."""
    hooks = {event: mcp_hook(SERVER, fields) for event, fields in CHILD_EVENTS.items()}
    hooks["SessionStart"]["timeout"] = hooks["SubagentStart"]["timeout"] = _START_SECONDS
    for event in _CONTEXT_EVENTS:
        hooks[event]["additionalContextLimit"] = _CONTEXT_TOKENS
    command = _windows_line(launcher) if os.name == "nt" else shell_line(launcher, "hook")
    return hooks | {"SessionEnd": {"type": "command", "command": command, "timeout": _END_SECONDS}}


def _windows_line(launcher: Path) -> str:
    """The hook's shell may be PowerShell or cmd, and each of these lines suits both."""
    if re.search(r"[&()@^]", str(launcher)):  # `cmd /c` would drop this path's quotes
        return f'powershell -NoProfile -Command "{powershell_line(launcher, "hook")}"'
    return f'cmd /c "{launcher}" hook'


class Configuration:
    """Nothing is written until the caller saves `hooks` and `settings`."""

    def __init__(self, home: Path, launcher: Path) -> None:
        self.hooks = JsonConfig(home / HOOKS_FILE)
        self.settings = TomlConfig(home / SETTINGS_FILE)
        self._launcher = launcher
        self._events: Json = self.hooks.data.setdefault("hooks", {})
        if not _is_well_shaped(self._events):
            raise RematchError(
                f'In {self.hooks.path}, "hooks" must map each event to a list of '
                f'{{"hooks": [...]}}.'
            )
        self._providers, servers = (
            self._tables(name) for name in ("model_providers", "mcp_servers")
        )
        self.has_hooks = any(
            _is_ours(hook) for groups in self._events.values() for _, hook in _placed(groups)
        )
        self._server = servers.get(SERVER, {})
        self.has_server = self._server.get("command") == str(launcher)
        self.is_taken = SERVER in servers and not self.has_server

    def _tables(self, name: str) -> Json:
        tables = self.settings.data.get(name, {})
        if not isinstance(tables, dict) or not all(
            isinstance(table, dict) for table in tables.values()
        ):
            raise RematchError(f"In {self.settings.path}, {name} must be a table of tables.")
        return tables

    def server(self) -> Json:
        names = [*self._server.get("env_vars", ()), *_VARIABLES]
        for provider in self._providers.values():
            names += filter(
                None, (provider.get("env_key"), *provider.get("env_http_headers", {}).values())
            )
        variables = [name for number, name in enumerate(names) if name not in names[:number]]
        return {"command": str(self._launcher), "args": [SERVE], "env_vars": variables}

    def add(self) -> None:
        """Trust goes by a hook's position, so ours are appended, or changed where they stand."""
        for event, wanted in our_hooks(self._launcher).items():
            groups = self._events.setdefault(event, [])
            if found := next((place for place, hook in _placed(groups) if _is_ours(hook)), None):
                groups[found[0]]["hooks"][found[1]] = wanted
            else:
                groups.append({"hooks": [wanted]})
        if not self.has_server:
            self.settings.put("mcp_servers", SERVER, value=self.server())
        elif (variables := self.server()["env_vars"]) != self._server.get("env_vars"):
            self.settings.put("mcp_servers", SERVER, "env_vars", value=variables)

    def remove(self, earlier: Moves = ()) -> Moves:
        """Returns how the trust in each hook moves.

        `earlier` is that of a removal that was killed after it had saved the hooks.
        """
        moves = [] if self.has_hooks or not self.has_server else list(earlier)
        for event, groups in list(self._events.items()):
            if any(_is_ours(hook) for _, hook in _placed(groups)):
                before = {id(hook): place for place, hook in _placed(groups)}
                rest = [
                    (group, [hook for hook in group.get("hooks", ()) if not _is_ours(hook)])
                    for group in groups
                ]
                groups.clear()
                for group, kept in rest:
                    if kept:
                        groups.append(group | {"hooks": kept})
                    elif not group.get("hooks"):
                        groups.append(group)
                after = {id(hook): place for place, hook in _placed(groups)}
                moves += [
                    (_trust_key(file, event, place), _trust_key(file, event, after.get(hook)))
                    for file in self._names()
                    for hook, place in before.items()
                    if place != after.get(hook)
                ]
                if not groups:
                    del self._events[event]
        self._move_trust(moves)
        if self.has_server:
            self.settings.remove("mcp_servers", SERVER)
        return moves

    def _move_trust(self, moves: Moves) -> None:
        """Forget the user's review of our hooks, and keep it for other tools' hooks, which would
        silently stop.
        """
        for old, new in moves:
            state = self._state()
            if old in state:
                if new:
                    self.settings.put("hooks", "state", new, value=state[old])
                self.settings.remove("hooks", "state", old)

    def reviews(self) -> dict[str, Json]:
        """What Codex has stored about each of our hooks, by its key there; empty for one that was
        never reviewed.
        """
        state = self._state()
        found = {}
        for event, groups in self._events.items():
            for place in (place for place, hook in _placed(groups) if _is_ours(hook)):
                keys = [_trust_key(file, event, place) for file in self._names()]
                key = next((key for key in keys if key in state), keys[0])
                found[key] = state.get(key, {})
        return found

    def _names(self) -> set[Path]:
        return {self.hooks.path, self.hooks.path.parent.resolve() / self.hooks.path.name}

    def _state(self) -> Json:
        state: Json = self.settings.data.get("hooks", {}).get("state", {})
        return state


def _trust_key(file: Path, event: str, place: tuple[int, int] | None) -> str:
    if place is None:
        return ""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    return f"{file}:{name}:{place[0]}:{place[1]}"


def _is_ours(hook: Json) -> bool:
    return hook.get("server") == SERVER or bool(_OUR_COMMAND.search(str(hook.get("command", ""))))


def _placed(groups: list[Json]) -> Iterator[tuple[tuple[int, int], Json]]:
    return (
        ((g, h), hook)
        for g, group in enumerate(groups)
        for h, hook in enumerate(group.get("hooks", ()))
    )


def _is_well_shaped(events: object) -> bool:
    def are_objects(items: Any) -> bool:
        return isinstance(items, list) and all(isinstance(item, dict) for item in items)

    return isinstance(events, dict) and all(
        are_objects(groups) and all(are_objects(group.get("hooks", [])) for group in groups)
        for groups in events.values()
    )
