"""Running Gemini CLI unattended.

It has no option against saving a session, or against the user's memory and skills. So it gets a
private home, with links to the user's login.
"""

from collections.abc import Iterator
from pathlib import Path

from rematch_core.api import Json, Record, Reply, Spent, TurnEnd, pretty_json
from rematch_gemini.settings import HOME_VARIABLE, config_folder, user_settings
from rematch_gemini.vocabulary import PROVIDER, tool_call, tool_result
from rematch_harness_kit.private_home import lend

OPTIONS = ("--output-format", "stream-json", "--extensions", "none")
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
#: The login, the default model, and what the user has forbidden or opted out of.
_KEPT_SETTINGS = ("security", "model", "modelConfigs", "privacy", "billing", "tools")
_QUIET = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


def private_home(home: Path, settings: Json) -> dict[str, str]:
    """Fill `home`, with `settings` over the user's. Returns the variables that lead there."""
    folder = home / ".gemini"
    lend(config_folder(), folder, [*_LOGIN_FILES, "policies"])
    kept = {key: value for key, value in user_settings().items() if key in _KEPT_SETTINGS}
    (folder / "settings.json").write_text(pretty_json(kept | _QUIET | settings), encoding="utf-8")
    (folder / ".env").touch()  # or the host would look for one in the folders above
    return {
        HOME_VARIABLE: str(home),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NO_BROWSER": "true",
    }


class Events:
    """One run's `stream-json` output."""

    def __init__(self) -> None:
        self.finished = False
        self.problem = ""
        #: What the host resolved the model's name to, and those that the server answered under.
        self.resolved = ""
        self.models: list[str] = []
        self._text = ""

    def feed(self, line: Json) -> Iterator[Record | Spent]:
        kind = line.get("type")
        if kind == "init":
            self.resolved = line["model"]
        elif kind == "message" and line["role"] == "assistant":
            self._text += line["content"]
            self.problem = ""
        elif kind == "error":
            self.problem = line["message"]
        elif kind == "tool_use":
            yield from self._reply()
            call = tool_call(line["tool_name"], line["parameters"])
            call.id = line["tool_id"]
            yield call
        elif kind == "tool_result":
            text = line.get("output") or line.get("error", {}).get("message", "")
            yield tool_result(line["tool_id"], text, failed=line["status"] == "error")
        elif kind == "result":
            yield from self._reply()
            yield from self._result(line)

    def _reply(self) -> Iterator[Record]:
        if self._text:
            yield Reply(text=self._text)
            self._text = ""

    def _result(self, line: Json) -> Iterator[Record | Spent]:
        self.finished = line["status"] == "success"
        self.problem = line.get("error", {}).get("message", self.problem)
        stats = line.get("stats", {})
        used = {name: usage["total_tokens"] for name, usage in stats.get("models", {}).items()}
        self.models = sorted(filter(used.get, used), key=lambda name: -used[name])
        yield TurnEnd(provider=PROVIDER, model=next(iter(self.models), self.resolved))
        yield Spent(stats.get("total_tokens", 0))
