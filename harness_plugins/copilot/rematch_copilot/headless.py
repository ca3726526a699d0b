"""Running Copilot CLI unattended.

It has no option against saving a session, or against the user's hooks and skills. So it gets a
private home, with a link to the user's login.
"""

from collections.abc import Iterator
from pathlib import Path

from rematch_copilot.history import Reader
from rematch_copilot.vocabulary import HOME_VARIABLE, config_folder
from rematch_core.api import Json, Record, Spent, pretty_json
from rematch_harness_kit.jsonc import read_jsonc
from rematch_harness_kit.private_home import lend

OPTIONS = (
    *("--output-format", "json", "--disable-builtin-mcps", "--no-ask-user"),
    *("--no-auto-update", "--no-remote-export", "--no-experimental"),
)
#: The default model, the way to the server, and what the user has forbidden.
_KEPT_SETTINGS = ("model", "proxyUrl", "deniedUrls", "permissions", "sandbox")
_QUIET = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}


def user_settings() -> Json:
    return read_jsonc(config_folder() / "settings.json")


def private_home(home: Path) -> dict[str, str]:
    """Fill `home`. Returns the variables that lead there."""
    lend(config_folder(), home, ["config.json"])
    kept = {key: value for key, value in user_settings().items() if key in _KEPT_SETTINGS}
    (home / "settings.json").write_text(pretty_json(kept | _QUIET), encoding="utf-8")
    return {HOME_VARIABLE: str(home)}


def usage_option(home: Path) -> list[str]:
    """The JSON output counts no tokens."""
    return ["--usage-output-file", str(home / "usage.json")]


def tokens_used(home: Path) -> int:
    models = read_jsonc(home / "usage.json").get("modelMetrics", {}).values()
    return sum(model["usage"]["inputTokens"] + model["usage"]["outputTokens"] for model in models)


class Events:
    """One run's JSON output."""

    def __init__(self, provider: str) -> None:
        self.finished = False
        self.problem = ""
        self.status: int | None = None
        self._reader = Reader(Path(), {"provider": provider})

    def feed(self, line: Json) -> Iterator[Record | Spent]:
        kind = line.get("type")
        if kind == "result":
            self.finished = line["exitCode"] == 0 and not self.problem
        elif kind == "session.error":
            self.problem = line["data"]["message"]
            self.status = line["data"].get("statusCode")
        elif kind in ("assistant.message", "tool.execution_complete"):
            self.problem = ""
            yield from self._reader.feed(line)
