"""Claude Code as a model runner."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from rematch_claude_code.logins import (
    ANTHROPIC,
    KEY_HELPER,
    Account,
    chooses_route,
    destination,
    host_folder,
    project_files,
    project_variables,
    shell_names_gateway,
    variables_in,
)
from rematch_core.api import Clue, Login, ModelCall, ModelReply, Policy, Session
from rematch_harness_kit.logins import SAME_SHELL, SUBSCRIPTION
from rematch_harness_kit.runner import CommandRunner, json_lines

# `--safe-mode` keeps the login, which `--bare` does not.
_SEALED = (
    "--safe-mode",
    "--tools",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_OWN_MODEL = re.compile("claude|opus|sonnet|haiku|fable")
#: The host is given no other setting, since `env` there would beat the route and the limits that we
#: chose.
_LOGIN_SETTINGS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "modelOverrides",
    "model",
)
#: What would make a call think longer, or buy a dearer tier.
_COSTLY = ("MAX_THINKING_TOKENS", "ANTHROPIC_BEDROCK_SERVICE_TIER", "CLAUDE_CODE_EXTRA_BODY")
_PINNED = {
    # Without this, `@path` in the prompt attaches that file even with no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_EFFORT_LEVEL": "low",
    "CLAUDE_CODE_DISABLE_FAST_MODE": "1",
    # Older models take a budget in place of an effort, and would otherwise get the whole output.
    "MAX_THINKING_TOKENS": "1024",
}
#: Under `-p`, Fable bills a subscriber's usage credits without asking.
_BILLED_EXTRA = "fable"
_INCLUDED = "sonnet"


class ClaudeRunner(CommandRunner):
    program = "claude"

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._account = Account()
        self._environments: dict[Login, dict[str, str]] = {}
        self._names_gateway = cache(shell_names_gateway)
        self._has_shell_gateway = cache(self._is_under_shell_gateway)
        self._folders: dict[str, tuple[tuple[str, str], float]] = {}

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> list[Login]:
        account = self._account
        choices = [
            (account.from_settings(folder), folder)
            for folder in folders
            if project_variables(folder)
        ]
        choices += [
            (account.default(), ""),
            (account.inherited(), host_folder()),
            (account.from_settings(), ""),
        ]
        found: dict[Login, dict[str, str]] = {}
        for env, folder in choices:
            if account.can_use(env):
                found.setdefault(account.login(env, folder), env)
        self._environments |= found
        foreign = model and not _OWN_MODEL.search(model)
        return [
            login
            for login in found
            if not (foreign and login.provider == ANTHROPIC and not login.address)
        ]

    def clue(self, session: Session) -> Clue:
        if session.cwd not in self._folders:
            self._folders[session.cwd] = self._configured(session.cwd)
        (provider, address), changed = self._folders[session.cwd]
        if session.provider not in (ANTHROPIC, provider):  # the ids of the replies showed a cloud
            return Clue(session.provider, assumed=True)
        if (provider, address) == (ANTHROPIC, ""):
            doubt = session.relayed or self._has_shell_gateway(session.cwd)
            is_own = bool(_OWN_MODEL.search(session.model))
            return Clue(provider, address, sure=is_own and not doubt)
        return Clue(provider, address, sure=changed < session.started)

    def remedy(self, login: Login) -> str:
        if login.kind.endswith(f"'s {KEY_HELPER}"):
            return "Move `apiKeyHelper` to your own settings, or name a `model.runner`."
        if login.kind == SUBSCRIPTION or (
            login.provider == ANTHROPIC and not login.address and login.kind == "login"
        ):
            return (
                "Claude Code keeps a token or the desktop app's login to itself. "
                "Run `claude auth login` once, "
                "or `rematch reflect` in a shell that has CLAUDE_CODE_OAUTH_TOKEN."
            )
        return SAME_SHELL.format(program=self.program)

    def model_to_ask(self, login: Login, model: str) -> str:
        env = self._environments.get(login, {})
        model = model or env.get("ANTHROPIC_MODEL") or str(self._account.settings.get("model", ""))
        return _INCLUDED if login.kind == SUBSCRIPTION and _BILLED_EXTRA in model else model

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        env = self._environments[call.login] if call.login else self._account.default()
        login = call.login or self._account.login(env)
        # Naming the model would bypass a Bedrock inference profile, which is how its cost is
        # booked.
        profile = env.get("ANTHROPIC_MODEL", "").startswith("arn:") and not self.policy.model.name
        model = "" if profile else call.model
        if not (model or profile) and self.model_to_ask(login, "") == _INCLUDED:
            model = _INCLUDED
        began = time.monotonic()
        env = {name: value for name, value in env.items() if name not in _COSTLY} | _PINNED
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(call.output_tokens)
        done = self.run(self._arguments(call, model, scratch), call, scratch, env, inherit=False)
        lines = list(json_lines(done.stdout))
        result = next((line for line in lines if line.get("type") == "result"), {})
        status = result.get("api_error_status")
        # The model of an old session may have been withdrawn. The host's default is on the same
        # route.
        if status == 404 and _OWN_MODEL.search(call.model) and not self.policy.model.name:
            return self.converse(
                replace(call, model="", seconds=call.seconds - (time.monotonic() - began)), scratch
            )
        tokens = sum(result.get("usage", {}).get(name, 0) for name in _USAGE)
        structured = result.get("structured_output")
        text = result.get("result") if structured is None else json.dumps(structured)
        # An API error still has the subtype "success", and the answer can be missing with exit
        # status 0.
        if result.get("is_error") or not text:
            detail = result.get("result") or result.get("errors") or done.stderr
            raise self.failure(detail, status=status, tokens=tokens or None)
        resolved = next((line["model"] for line in lines if line.get("subtype") == "init"), "")
        # `modelUsage` is keyed by the model that was asked for, so only the messages say who
        # answered.
        answered = "+".join(
            sorted({line["message"]["model"] for line in lines if line.get("type") == "assistant"})
        )
        provider = login.provider if call.login else call.provider or login.provider
        return ModelReply(
            text, provider, answered, answered if resolved.startswith("arn:") else resolved, tokens
        )

    def _arguments(self, call: ModelCall, model: str, scratch: Path) -> list[str]:
        settings = {
            key: value for key, value in self._account.settings.items() if key in _LOGIN_SETTINGS
        }
        (scratch / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        (scratch / "system.txt").write_text(call.system, encoding="utf-8")
        arguments = [
            "-p",
            *_SEALED,
            "--output-format",
            "stream-json",
            "--verbose",
            "--max-turns",
            "3",
        ]
        arguments += ["--setting-sources", "", "--settings", "settings.json", "--effort", "low"]
        arguments += [
            "--system-prompt-file",
            "system.txt",
            "--json-schema",
            json.dumps(call.schema),
        ]
        if not model:
            return arguments
        return [*arguments, f"--model={model}"]

    def _is_under_shell_gateway(self, folder: str) -> bool:
        return any(map(self._names_gateway, (Path.home(), Path(folder), *Path(folder).parents)))

    def _configured(self, folder: str) -> tuple[tuple[str, str], float]:
        """Where the settings send a session in this folder, and when those that say so
        last changed.
        """
        own = variables_in(self._account.settings)
        project = project_variables(folder)
        files = project_files(folder) if project else []
        if any(map(chooses_route, own)):
            files.append(self._account.settings_file)
        return destination(own | project), max(
            (file.stat().st_mtime for file in files), default=0.0
        )
