"""Codex as a model runner."""

import json
import re
from pathlib import Path

from rematch_codex.history import codex_home
from rematch_core.api import Json, ModelCall, ModelReply, RematchError
from rematch_harness_kit.runner import CommandRunner
from rematch_harness_kit.user_config import TomlConfig

_FEATURES = (
    *("hooks", "plugins", "apps", "shell_tool", "multi_agent", "view_image", "goals", "sleep_tool"),
    *("image_generation", "memories"),
)
# Code mode's `exec` and `apply_patch` cannot be turned off. With no shell and a read-only sandbox they change nothing.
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
}
_OPTIONS = ("--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--sandbox", "read-only", "--color", "never")
_MENTION = re.compile(r"\$([\w:-]{1,130})(?:\]\s*\((?:skill://)?([^)\n]{1,1000}))?", re.ASCII)
_REROUTED = re.compile(r"model rerouted: (\S+) -> (\S+)")
_TOKENS = re.compile(r"^tokens used\s+(\d[\d,.\u202f\xa0]*)$", re.MULTILINE)


class CodexRunner(CommandRunner):
    program = "codex"

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        system, schema, answer = (scratch / name for name in ("system.txt", "schema.json", "answer.txt"))
        system.write_text(call.system, encoding="utf-8")
        arguments = ["exec", *_OPTIONS, "--output-last-message", str(answer)]
        for key, value in _settings(call, system).items():
            arguments += ["-c", f"{key}={_toml(value)}"]
        if call.schema and _is_strict(call.schema):
            schema.write_text(json.dumps(call.schema), encoding="utf-8")
            arguments += ["--output-schema", str(schema)]
        done = self.run([*arguments, "-"], call, scratch)
        # Only this log says who answered. It also repeats the prompt and the reply, which could say anything.
        header, _, log = done.stderr.partition("\nuser\n")
        text = answer.read_text(encoding="utf-8").strip() if answer.exists() else ""
        log = log.replace(call.prompt.strip(), "", 1).replace(f"\ncodex\n{text}\n", "\n")
        if rerouted := _REROUTED.search(log):
            raise RematchError(f"codex was asked for {rerouted[1]}, but {rerouted[2]} answered. The reply was dropped.")
        if done.returncode or not text:
            raise self.failure((log or header).strip()[-300:])
        named = dict(re.findall(r"^(model|provider): (.+?)\s*$", header, re.MULTILINE))
        model, tokens = named.get("model", ""), re.sub(r"\D", "", "".join(_TOKENS.findall(log)[-1:]))
        return ModelReply(text, named.get("provider", ""), model, "" if call.model else model, int(tokens or 0))


def _settings(call: ModelCall, system: Path) -> Json:
    # Settings are merged into the user's, so each of their servers has to be named.
    servers = TomlConfig(codex_home() / "config.toml").data.get("mcp_servers", ())
    # `$name` in a prompt attaches that skill, even with skills left out of the instructions.
    mentions = _MENTION.findall(call.prompt)
    skills = {("name", name) for name, _ in mentions} | {("path", p.strip()) for _, p in mentions if "SKILL.md" in p}
    asked = {key: value for key, value in (("model", call.model), ("model_provider", call.provider)) if value}
    return _SEALED | {
        "model_instructions_file": str(system),
        "mcp_servers": {name: {"enabled": False} for name in servers},
        "skills.config": [{key: value, "enabled": False} for key, value in sorted(skills)],
        **asked,
    }


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return f"[{','.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def _is_strict(schema: object) -> bool:
    """Codex sends a schema as strict, and the provider then refuses one with optional or open properties."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object":
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return "oneOf" not in schema and all(map(_is_strict, schema.values()))
