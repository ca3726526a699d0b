"""OpenCode as a model runner."""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rematch_core.api import (
    Clue,
    Json,
    Login,
    ModelCall,
    ModelReply,
    Session,
    find_project,
    parse_object,
)
from rematch_harness_kit.jsonc import as_json
from rematch_harness_kit.logins import SAME_SHELL, redirects_since, shell_can_move
from rematch_harness_kit.runner import CommandRunner, json_lines
from rematch_opencode.database import opened
from rematch_opencode.logins import addresses_in, login_of
from rematch_opencode.places import config_folder

_AGENT = "rematch-runner"
_NO_TOOLS = {"*": "deny"}
_SWITCHED_OFF = (
    "AUTOUPDATE",
    "AUTOCOMPACT",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
    "PROJECT_CONFIG",
    "SHARE",
)
_SEALED = {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF}
_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_PROBE_SECONDS = 60


def _configuration(system: Path, provider: str) -> str:
    """It goes over any that the user keeps in the same variable, which may be where
    their provider is.
    """
    variable = "OPENCODE_CONFIG_CONTENT"
    own = parse_object(as_json(os.environ.get(variable) or "{}").encode(), variable)
    agent: Json = {
        "mode": "primary",
        "prompt": f"{{file:{system.as_posix()}}}",
        "permission": _NO_TOOLS,
    }
    agent["options"] = {"serviceTier": "default"} if provider == "openai" else {}
    # An agent that does not load is replaced by the default one, so that has no tools either.
    sealed = {
        "agent": {_AGENT: agent},
        "permission": _NO_TOOLS,
        "snapshot": False,
        "share": "disabled",
    }
    return json.dumps(own | sealed, ensure_ascii=False)


def _tokens(message: Json) -> int:
    used = message.get("tokens", {})
    return int(
        sum(used.get(name, 0) for name in ("input", "output", "reasoning"))
        + sum(used.get("cache", {}).values())
    )


class OpenCodeRunner(CommandRunner):
    program = "opencode"
    _default_model = ""

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> list[Login]:
        """The host merges many files and fills in variables, so it is asked."""
        call = ModelCall("", "", {}, seconds=_PROBE_SECONDS)
        with tempfile.TemporaryDirectory(prefix="rematch-", ignore_cleanup_errors=True) as scratch:
            env = _SEALED | {"OPENCODE_DB": ":memory:"}
            done = self.run(["debug", "config", "--pure"], call, Path(scratch), env)
        if done.returncode:
            raise self.failure(done.stderr)
        configuration = parse_object(done.stdout.encode(), "OpenCode's configuration")
        default_provider, _, default_model = configuration.get("model", "").partition("/")
        provider = provider or default_provider
        self._default_model = default_model if provider == default_provider else ""
        # With no model to name, a call would go to the default provider.
        if not provider or not (model or self._default_model):
            return []
        return [login_of(provider, addresses_in(configuration))]

    def clue(self, session: Session) -> Clue:
        # Calls are made with no repository's configuration, so one that has ever named an address
        # is in doubt.
        top = find_project(session.cwd).top
        project = [Path(folder, name) for folder in {session.cwd, top} for name in _FILES]
        own = [config_folder() / name for name in _FILES[:2]]
        doubt = redirects_since(project, session.provider, 0) or redirects_since(
            own, session.provider, session.started
        )
        return Clue(session.provider, sure=not doubt, assumed=shell_can_move(session.provider))

    def remedy(self, login: Login) -> str:
        same_shell = SAME_SHELL.format(program=self.program)
        return (
            f"{same_shell} A provider that a repository sets up must be in "
            f"{config_folder() / _FILES[0]} too."
        )

    def model_to_ask(self, login: Login, model: str) -> str:
        return model or self._default_model

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        system = scratch / "system.txt"
        store = scratch / "run.db"
        cwd = scratch / "empty"
        system.write_text(call.system, encoding="utf-8")
        cwd.mkdir()
        # Without a title, the host spends a second request on making one.
        arguments = [
            "run",
            "--pure",
            "--format",
            "json",
            "--agent",
            _AGENT,
            "--title",
            "rematch",
            "--variant",
            "low",
        ]
        if call.model:
            arguments += ["--model=" + "/".join(filter(None, (call.provider, call.model)))]
        env = _SEALED | {
            "OPENCODE_DB": str(store),
            "OPENCODE_CONFIG_CONTENT": _configuration(system, call.provider),
            "OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX": str(call.output_tokens),
        }
        done = self.run(arguments, call, cwd, env)
        lines = list(json_lines(done.stdout))
        errors = [line.get("error") for line in lines if line.get("type") == "error"]
        texts = [line["part"]["text"] for line in lines if line.get("type") == "text"]
        if errors or done.returncode or not texts:
            used = sum(_tokens(line["part"]) for line in lines if line.get("type") == "step_finish")
            raise self.failure(errors[0] if errors else done.stderr, tokens=used or None)
        # The output names no model, and the host keeps no record of the name that the server gave.
        with opened(store) as database:
            messages = [
                json.loads(data)
                for (data,) in database.execute("SELECT data FROM message ORDER BY id")
            ]
        answers = [message for message in messages if message["role"] == "assistant"]
        provider, model = (
            "+".join(sorted({answer[key] for answer in answers}))
            for key in ("providerID", "modelID")
        )
        return ModelReply(
            texts[-1], provider, model, messages[0]["model"]["modelID"], sum(map(_tokens, answers))
        )
