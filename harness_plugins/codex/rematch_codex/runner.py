"""Codex as a model runner."""

import json
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from rematch_codex.home import codex_home
from rematch_codex.logins import (
    KEY_VARIABLE,
    OPENAI,
    login_of,
    read_toml,
    settings_file,
    settings_with,
)
from rematch_core.api import Clue, Json, Login, ModelCall, ModelReply, RematchError, Session
from rematch_harness_kit.logins import SAME_SHELL, shell_can_move
from rematch_harness_kit.runner import CommandRunner

_FEATURES = (
    *("hooks", "plugins", "apps", "shell_tool", "multi_agent", "view_image", "goals", "sleep_tool"),
    *("image_generation", "memories"),
)
# Code mode's `exec` and `apply_patch` cannot be turned off. With no shell and a read-only sandbox
# they change nothing.
_SEALED: Json = {
    **{f"features.{name}": False for name in _FEATURES},
    "agents.enabled": False,
    "web_search": "disabled",
    "skills.include_instructions": False,
    "project_doc_max_bytes": 0,
    "approval_policy": "never",
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "notify": [],
    "developer_instructions": "",
    "model_reasoning_effort": "low",
    "service_tier": "default",
    "features.fast_mode": False,
}
_BUILT_IN = (OPENAI, "amazon-bedrock", "ollama", "lmstudio")
_BYTES_IN_A_TOKEN = 4
_OPTIONS = (
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-rules",
    "--sandbox",
    "read-only",
    "--color",
    "never",
)
_MENTION = re.compile(r"\$([\w:-]{1,130})(?:\]\s*\((?:skill://)?([^)\n]{1,1000}))?", re.ASCII)
_REROUTED = re.compile(r"model rerouted: (\S+) -> (\S+)")
_TOKENS = re.compile(r"^tokens used\s+(\d[\d,.\u202f\xa0]*)$", re.MULTILINE)


class CodexRunner(CommandRunner):
    program = "codex"

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> list[Login]:
        return list(_reachable(provider))

    def clue(self, session: Session) -> Clue:
        """A rollout names its provider.

        Only the built-in one can be led elsewhere under the same name.
        """
        if session.provider != OPENAI:
            return Clue(session.provider, assumed=shell_can_move(session.provider))
        if self._redirected_at:
            return Clue(OPENAI, sure=self._redirected_at < session.started)
        return Clue(OPENAI, "", assumed=True)

    @cached_property
    def _redirected_at(self) -> float:
        if not read_toml(settings_file()).get("openai_base_url"):
            return 0
        return settings_file().stat().st_mtime

    def remedy(self, login: Login) -> str:
        return (
            "Run `rematch install codex` so that Codex passes on the provider's variables, "
            "and keep the provider "
            f"in a configuration file. {SAME_SHELL.format(program=self.program)}"
        )

    def model_to_ask(self, login: Login, model: str) -> str:
        return model or str(settings_with("").get("model", ""))

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        system, schema, answer = (
            scratch / name for name in ("system.txt", "schema.json", "answer.txt")
        )
        system.write_text(call.system, encoding="utf-8")
        arguments = ["exec", *_OPTIONS, "--output-last-message", str(answer)]
        env = dict(os.environ)
        profile = ""
        if call.login:
            profile, with_key = _reachable(call.login.provider)[call.login]
            if profile:
                arguments += ["--profile", profile]
            if not with_key:  # `exec` would bill it in place of the saved login
                env.pop(KEY_VARIABLE, None)
        for key, value in _settings(call, system, profile).items():
            arguments += ["-c", f"{key}={_toml(value)}"]
        if call.schema and _is_strict(call.schema):
            schema.write_text(json.dumps(call.schema), encoding="utf-8")
            arguments += ["--output-schema", str(schema)]
        done = self.run([*arguments, "-"], call, scratch, env, inherit=False)
        # Only this log says who answered. It also repeats the prompt and the reply, which could say
        # anything.
        header, _, log = done.stderr.partition("\nuser\n")
        text = answer.read_text(encoding="utf-8").strip() if answer.exists() else ""
        log = log.replace(call.prompt.strip(), "", 1).replace(f"\ncodex\n{text}\n", "\n")
        if rerouted := _REROUTED.search(log):
            raise RematchError(
                f"codex was asked for {rerouted[1]}, but {rerouted[2]} answered. "
                "The reply was dropped."
            )
        if done.returncode or not text:
            raise self.failure((log or header).strip()[-300:])
        named = dict(re.findall(r"^(model|provider): (.+?)\s*$", header, re.MULTILINE))
        model = named.get("model", "")
        return ModelReply(
            text,
            named.get("provider", ""),
            model,
            "" if call.model else model,
            _used(call, text, log),
        )


def _used(call: ModelCall, reply: str, log: str) -> int:
    """The log's figure leaves out cached input, so it is never taken below what the
    texts amount to.
    """
    reported = int(re.sub(r"\D", "", "".join(_TOKENS.findall(log)[-1:])) or 0)
    at_least = (
        len(f"{call.system}{call.prompt}{reply}".encode(errors="replace")) // _BYTES_IN_A_TOKEN
    )
    if not reported:
        return 0
    return max(reported, at_least)


def _reachable(provider: str) -> dict[Login, tuple[str, bool]]:
    """Each login, with the profile that gives it and whether it takes `CODEX_API_KEY`."""
    profiles = [
        file.name.removesuffix(".config.toml")
        for file in sorted(codex_home().glob("*.config.toml"))
    ]
    found: dict[Login, tuple[str, bool]] = {}
    for profile in ["", *profiles]:
        settings = settings_with(profile)
        name = provider or settings.get("model_provider") or OPENAI
        tables = settings.get("model_providers", {})
        is_defined = name in tables or name in _BUILT_IN
        key = tables.get(name, {}).get("env_key")
        if is_defined and (not key or os.environ.get(key)):
            for with_key in (False, True):
                found.setdefault(login_of(settings, name, with_key=with_key), (profile, with_key))
    return found


def _settings(call: ModelCall, system: Path, profile: str) -> Json:
    # Settings are merged into the user's, so each of their servers has to be named.
    servers = settings_with(profile).get("mcp_servers", ())
    # `$name` in a prompt attaches that skill, even with skills left out of the instructions.
    mentions = _MENTION.findall(call.prompt)
    skills = {("name", name) for name, _ in mentions} | {
        ("path", p.strip()) for _, p in mentions if "SKILL.md" in p
    }
    asked = {
        key: value
        for key, value in (("model", call.model), ("model_provider", call.provider))
        if value
    }
    return _SEALED | {
        "model_instructions_file": str(system),
        "mcp_servers": {name: {"enabled": False} for name in servers},
        "skills.config": [{key: value, "enabled": False} for key, value in sorted(skills)],
        **asked,
    }


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _is_strict(schema: object) -> bool:
    """Codex sends a schema as strict, and the provider then refuses one with optional
    or open properties.
    """
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object":
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return "oneOf" not in schema and all(map(_is_strict, schema.values()))
