"""rematch's entries in `hooks.json` and `config.toml`, found by what they are and never by a marker."""

import re
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from rematch_codex import NAME
from rematch_codex.live import CHILD_EVENTS
from rematch_core.api import OFF_VARIABLE, Json, RematchError
from rematch_harness_kit.launcher import SERVE, shell_line
from rematch_harness_kit.mcp import mcp_hook
from rematch_harness_kit.user_config import JsonConfig, TomlConfig

SERVER = "rematch"
_OUR_COMMAND = re.compile(rf"harnesses[/\\]{NAME}[/\\]launch")
#: The first event waits for Python to start. Codex allows SessionEnd no more than three seconds.
_START_SECONDS, _END_SECONDS = 10, 3
#: Past about 2,500 tokens, Codex would swap added context for a preview.
_CONTEXT_EVENTS, _CONTEXT_TOKENS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"), 10_000
#: Codex starts the child with few variables, and the worker that the child starts has to run `codex` itself.
_VARIABLES = (
    *(OFF_VARIABLE, "CODEX_HOME", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "DBUS_SESSION_BUS_ADDRESS"),
)


def our_hooks(launcher: Path) -> dict[str, Json]:
    """Codex asks the user to review a hook again whenever anything here changes."""
    hooks = {event: mcp_hook(SERVER, fields) for event, fields in CHILD_EVENTS.items()}
    hooks["SessionStart"]["timeout"] = hooks["SubagentStart"]["timeout"] = _START_SECONDS
    for event in _CONTEXT_EVENTS:
        hooks[event]["additionalContextLimit"] = _CONTEXT_TOKENS
    return hooks | {"SessionEnd": {"type": "command", "command": shell_line(launcher, "hook"), "timeout": _END_SECONDS}}


class Configuration:
    """Nothing is written until the caller saves `hooks` and `settings`."""

    def __init__(self, home: Path, launcher: Path) -> None:
        self.hooks, self.settings = JsonConfig(home / "hooks.json"), TomlConfig(home / "config.toml")
        self._launcher = launcher
        self._events = self.hooks.data.get("hooks", {})
        if not _is_well_shaped(self._events):
            raise RematchError(f'In {self.hooks.path}, "hooks" must map each event to a list of {{"hooks": [...]}}.')
        self._servers = self.settings.data.get("mcp_servers", {})
        if not isinstance(self._servers, Mapping):
            raise RematchError(f"In {self.settings.path}, mcp_servers must be a table.")
        self.has_hooks = any(_is_ours(hook) for groups in self._events.values() for _, hook in _placed(groups))
        server = self._servers.get(SERVER)
        self.has_server = isinstance(server, Mapping) and server.get("command") == str(launcher)
        self.is_taken = server is not None and not self.has_server

    def server(self) -> Json:
        providers = self.settings.data.get("model_providers", {}).values()
        keys = [
            str(name) for p in providers for name in (p.get("env_key"), *p.get("env_http_headers", {}).values()) if name
        ]
        return {"command": str(self._launcher), "args": [SERVE], "env_vars": list(dict.fromkeys([*_VARIABLES, *keys]))}

    def add(self) -> None:
        """Trust goes by a hook's position, so ours are appended, or changed where they stand."""
        events = self.hooks.data.setdefault("hooks", self._events)
        for event, wanted in our_hooks(self._launcher).items():
            groups = events.setdefault(event, [])
            if found := next((place for place, hook in _placed(groups) if _is_ours(hook)), None):
                groups[found[0]]["hooks"][found[1]] = wanted
            else:
                groups.append({"hooks": [wanted]})
        if not self.has_server:
            self._add_server()
        elif missing := [n for n in self.server()["env_vars"] if n not in self._servers[SERVER].get("env_vars", ())]:
            self._servers[SERVER]["env_vars"] = [*self._servers[SERVER].get("env_vars", ()), *missing]

    def _add_server(self) -> None:
        if "mcp_servers" in self.settings.data:
            self.settings.data["mcp_servers"][SERVER] = self.server()
        else:
            self.settings.data["mcp_servers"] = {SERVER: self.server()}

    def remove(self) -> None:
        for event, groups in list(self._events.items()):
            if any(_is_ours(hook) for _, hook in _placed(groups)):
                before = {id(hook): place for place, hook in _placed(groups)}
                rest = [(group, [hook for hook in group.get("hooks", ()) if not _is_ours(hook)]) for group in groups]
                groups[:] = [g | {"hooks": kept} if kept else g for g, kept in rest if kept or not g.get("hooks")]
                after = {id(hook): place for place, hook in _placed(groups)}
                self._move_trust(event, {place: after.get(hook) for hook, place in before.items()})
                _drop_if_empty(self.hooks.data, "hooks", event)
        if self.has_server:
            del self.settings.data["mcp_servers"][SERVER]
            _drop_if_empty(self.settings.data, "mcp_servers")

    def _move_trust(self, event: str, moves: Mapping[tuple[int, int], tuple[int, int] | None]) -> None:
        """Forget the user's review of our hooks, and keep it for other tools' hooks, which would silently stop."""
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        path = self.hooks.path
        for file in {path, path.parent.resolve() / path.name}:
            for old, new in moves.items():
                state = self.settings.data.get("hooks", {}).get("state", {})
                if old != new and (key := f"{file}:{name}:{old[0]}:{old[1]}") in state:
                    value = state[key].unwrap()
                    if new:
                        state[f"{file}:{name}:{new[0]}:{new[1]}"] = value
                    del self.settings.data["hooks"]["state"][key]
                    _drop_if_empty(self.settings.data, "hooks", "state")


def _is_ours(hook: Json) -> bool:
    return hook.get("server") == SERVER or bool(_OUR_COMMAND.search(str(hook.get("command", ""))))


def _placed(groups: list[Json]) -> Iterator[tuple[tuple[int, int], Json]]:
    return (((g, h), hook) for g, group in enumerate(groups) for h, hook in enumerate(group.get("hooks", ())))


def _is_well_shaped(events: object) -> bool:
    def are_objects(items: Any) -> bool:
        return isinstance(items, list) and all(isinstance(item, dict) for item in items)

    return isinstance(events, dict) and all(
        are_objects(groups) and all(are_objects(group.get("hooks", [])) for group in groups)
        for groups in events.values()
    )


def _drop_if_empty(table: MutableMapping[str, Any], key: str, *below: str) -> None:
    if key in table and below:
        _drop_if_empty(table[key], *below)
    if key in table and not table[key]:
        del table[key]
