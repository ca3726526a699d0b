"""Gemini CLI as a model runner."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rematch_core.api import (
    Clue,
    Json,
    Login,
    ModelCall,
    ModelReply,
    Policy,
    Reply,
    Session,
    Spent,
)
from rematch_gemini import logins
from rematch_gemini.headless import OPTIONS, Events, private_home
from rematch_gemini.settings import config_folder, setting
from rematch_gemini.vocabulary import PROVIDER
from rematch_harness_kit.logins import SAME_SHELL
from rematch_harness_kit.runner import CommandRunner, json_lines

#: With no model, or `auto`, the host would ask a second model to choose one.
_DEFAULT_MODEL = "flash"
_STATUS = re.compile(r"""(?:"code\\?": ?|status:? )([45]\d\d)\b""")


def _sealed(call: ModelCall) -> Json:
    limit = {"generateContentConfig": {"maxOutputTokens": call.output_tokens}}
    return {
        "tools": {"core": []},
        "experimental": {"enableAgents": False},
        "context": {"includeDirectoryTree": False},
        "modelConfigs": {
            "customOverrides": [{"match": {"overrideScope": "core"}, "modelConfig": limit}]
        },
    }


class GeminiRunner(CommandRunner):
    program = "gemini"

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._environments: dict[Login, dict[str, str]] = {}
        self._clues: dict[str, tuple[bool, float]] = {}

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> list[Login]:
        choices = [(logins.own_environment(), "")]
        for folder in folders:
            # A call runs on the user's own settings, so a repository's way to log in is not used.
            same_way = logins.auth_type({}, folder) == logins.auth_type({})
            if same_way and logins.project_variables(folder):
                choices.append((logins.project_environment(folder), folder))
        found: dict[Login, dict[str, str]] = {}
        for env, folder in choices:
            if logins.auth_type(env):
                found.setdefault(logins.login_of(env, folder), env)
        self._environments |= found
        return list(found)

    def clue(self, session: Session) -> Clue:
        """A chat names only its model, and a Google login, a key and Vertex AI differ in terms."""
        if session.cwd not in self._clues:
            self._clues[session.cwd] = _configured(session.cwd)
        own_route, changed = self._clues[session.cwd]
        return Clue(PROVIDER, sure=not own_route and changed < session.started, assumed=True)

    def remedy(self, login: Login) -> str:
        return SAME_SHELL.format(program=self.program)

    def model_to_ask(self, login: Login, model: str) -> str:
        model = model or os.environ.get("GEMINI_MODEL") or str(setting("model.name")[0] or "")
        return _DEFAULT_MODEL if not model or model.startswith("auto") else model

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        env = self._environments[call.login] if call.login else logins.own_environment()
        model = self.model_to_ask(call.login or logins.login_of(env), call.model)
        (system := scratch / "system.md").write_text(call.system, encoding="utf-8")
        # `@path` attaches a file, but only one in the workspace, which is empty.
        (workspace := scratch / "workspace").mkdir()
        env = env | private_home(scratch, _sealed(call)) | {"GEMINI_SYSTEM_MD": str(system)}
        done = self.run([*OPTIONS, f"--model={model}"], call, workspace, env, inherit=False)
        events = Events()
        records = [record for line in json_lines(done.stdout) for record in events.feed(line)]
        tokens = sum(record.tokens for record in records if isinstance(record, Spent))
        text = "".join(record.text for record in records if isinstance(record, Reply))
        if not (events.finished and text):
            detail = events.problem or done.stderr[-1000:]
            status = _STATUS.search(detail)
            raise self.failure(
                detail, status=int(status[1]) if status else None, tokens=tokens or None
            )
        answered = "+".join(events.models)
        # The host reports an alias as it was given.
        resolved = "" if model.startswith(("gemini", "gemma")) else next(iter(events.models), "")
        return ModelReply(text, PROVIDER, answered, resolved, tokens)


def _configured(folder: str) -> tuple[bool, float]:
    """Whether the folder chooses a route of its own, and when the user's choice last changed."""
    _, source = setting(logins.AUTH_SETTING, folder)
    own_route = bool(logins.project_variables(folder)) or source != setting(logins.AUTH_SETTING)[1]
    files = [config_folder() / "settings.json", *logins.user_files()]
    return own_route, max((file.stat().st_mtime for file in files if file.exists()), default=0.0)
