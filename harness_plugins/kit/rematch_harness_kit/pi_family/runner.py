"""The hosts' one-shot JSON mode as a model runner."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from rematch_core.api import Clue, Login, ModelCall, ModelReply, Session
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.logins import SAME_SHELL, login_of_model, redirects_since, shell_can_move
from rematch_harness_kit.runner import CommandRunner, json_lines

_SEALED = ("-p", "--mode", "json", "--no-extensions", "--no-skills", "--no-session")
_PROBE = Path(__file__).with_name("probe.js")
_PROBE_SECONDS = 60


class FamilyRunner(CommandRunner):
    """What the runners of Pi and omp share."""

    _default_model = ""

    def options(self, call: ModelCall, system: Path) -> list[str]:
        """The host's own options for a bare call, which has no tools.

        `system` is the system prompt, in an otherwise empty folder.
        """
        raise NotImplementedError

    def model_files(self) -> list[Path]:
        """Where the user gives providers their addresses."""
        raise NotImplementedError

    def logins(self, provider: str, model: str, folders: Sequence[str]) -> list[Login]:
        """Only the host knows: it has a catalogue of its own, and picks among saved logins."""
        call = ModelCall("Nothing is asked.", "", {}, provider, model, _PROBE_SECONDS)
        with tempfile.TemporaryDirectory(prefix="rematch-", ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            done = self.run([*self._arguments(call, scratch), "-e", str(_PROBE)], call, scratch)
        for line in json_lines(done.stdout):
            if line.get("type") == "rematch_route" and line.get("route"):
                if not model:
                    self._default_model = line["model"]
                return [login_of_model(line["route"])]
        return []

    def clue(self, session: Session) -> Clue:
        # A repository's extension can give a provider another address under the same name.
        has_extensions = Path(session.cwd, f".{self.program}", "extensions").is_dir()
        changed = redirects_since(self.model_files(), session.provider, session.started)
        sure = not (has_extensions or changed)
        return Clue(session.provider, sure=sure, assumed=shell_can_move(session.provider))

    def remedy(self, login: Login) -> str:
        same_shell = SAME_SHELL.format(program=self.program)
        return (
            f"{same_shell} A provider that an extension sets up must be in "
            f"{self.model_files()[0]} too."
        )

    def model_to_ask(self, login: Login, model: str) -> str:
        return model or self._default_model

    def _arguments(self, call: ModelCall, scratch: Path) -> list[str]:
        (system := scratch / "system.txt").write_text(call.system, encoding="utf-8")
        if call.model:
            model = ["--model", "/".join(filter(None, [call.provider, call.model]))]
        else:
            model = []
        return [*_SEALED, *model, "--thinking", "low", *self.options(call, system)]

    def converse(self, call: ModelCall, scratch: Path) -> ModelReply:
        done = self.run(self._arguments(call, scratch), call, scratch)
        messages = [
            line["message"] for line in json_lines(done.stdout) if line.get("type") == "message_end"
        ]
        replies = [message for message in messages if message["role"] == "assistant"]
        last = replies[-1] if replies else {}
        tokens = sum(reply.get("usage", {}).get("totalTokens", 0) for reply in replies)
        # Pi exits with 0 after a provider's error.
        if last.get("stopReason") != "stop":
            detail = last.get("errorMessage") or last.get("stopReason") or done.stderr
            raise self.failure(detail, status=last.get("errorStatus"), tokens=tokens or None)
        answering = last.get("responseModel") or last.get("upstreamModel") or last["model"]
        # `--model` matches fuzzily. That is a guess and no alias, so only the host's default counts
        # as resolved.
        resolved = "" if call.model else replies[0]["model"]
        return ModelReply(text_of(last["content"]), last["provider"], answering, resolved, tokens)
