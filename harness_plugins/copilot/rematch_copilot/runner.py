"""Copilot CLI as a model runner."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rematch_copilot.headless import (
    OPTIONS,
    Events,
    private_home,
    tokens_used,
    usage_option,
    user_settings,
)
from rematch_copilot.logins import login_of
from rematch_copilot.vocabulary import GITHUB
from rematch_core.api import Clue, Login, ModelCall, ModelReply, Reply, Session, TurnEnd
from rematch_harness_kit.logins import SAME_SHELL
from rematch_harness_kit.runner import CommandRunner, json_lines

#: An empty list would allow every tool.
_SEALED = ("--available-tools=none", "--no-custom-instructions")
_KEPT_FROM_HOOKS = (
    "Copilot CLI keeps a provider of your own from its hooks. Run `rematch reflect` in a shell "
    "that has the COPILOT_PROVIDER_ variables."
)


class CopilotRunner(CommandRunner):
    program = "copilot"

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> list[Login]:
        return [login_of(os.environ)]

    def clue(self, session: Session) -> Clue:
        """A transcript says whether the provider was the user's own, but not where that was."""
        return Clue(session.provider, sure=session.provider == GITHUB)

    def remedy(self, login: Login) -> str:
        if login.provider == GITHUB:
            return SAME_SHELL.format(program=self.program)
        return _KEPT_FROM_HOOKS

    def model_to_ask(self, login: Login, model: str) -> str:
        return model or os.environ.get("COPILOT_MODEL") or str(user_settings().get("model", ""))

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        login = login_of(os.environ)
        if call.login not in (None, login):
            raise self.failure(f"it would use {login}, and not {call.login}")
        (workspace := scratch / "workspace").mkdir()
        home = scratch / "home"
        arguments = [*OPTIONS, *_SEALED, *usage_option(home)]
        if call.model:
            arguments.append(f"--model={call.model}")
        env = private_home(home) | {"COPILOT_PROVIDER_MAX_OUTPUT_TOKENS": str(call.output_tokens)}
        # The host takes no system prompt.
        whole = replace(call, prompt=f"{call.system}\n\n{call.prompt}")
        done = self.run(arguments, whole, workspace, env)
        events = Events(login.provider)
        records = [record for line in json_lines(done.stdout) for record in events.feed(line)]
        replies = [record.text for record in records if isinstance(record, Reply)]
        tokens = tokens_used(home)
        if not (events.finished and replies):
            detail = events.problem or done.stderr
            raise self.failure(detail, status=events.status, tokens=tokens or None)
        models = {record.model for record in records if isinstance(record, TurnEnd)}
        return ModelReply(replies[-1], login.provider, "+".join(sorted(models)), tokens=tokens)
