"""The hosts' one-shot JSON mode as a solver."""

from collections.abc import Generator, Iterator

from rematch_core.api import Attempt, Json, Record, Reply, Spent, TurnEnd
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.pi_family.vocabulary import tool_call, tool_result
from rematch_harness_kit.solver import CommandSolver, model_option, offer_file

_UNATTENDED = ("-p", "--mode", "json", "--no-session", "--no-extensions", "--no-skills")


class Messages:
    """Reads the JSON lines that an unattended host prints."""

    finished = False
    problem = ""

    def feed(self, line: Json) -> Iterator[Record | Spent]:
        message = line["message"] if line.get("type") == "message_end" else {}
        if message.get("role") == "toolResult":
            yield tool_result(
                str(message["toolCallId"]), message.get("content"), message.get("isError"), ""
            )
        elif message.get("role") == "assistant":
            # Pi exits with 0 after a provider's error.
            self.finished = message.get("stopReason") in ("stop", "length")
            self.problem = str(message.get("errorMessage") or "")
            for block in message["content"]:
                if block["type"] == "toolCall":
                    yield tool_call(block["name"], block.get("arguments"), str(block["id"]), "")
            if text := text_of(message["content"]):
                yield Reply(text=text)
            yield TurnEnd(provider=message.get("provider", ""), model=message.get("model", ""))
            yield Spent(message.get("usage", {}).get("totalTokens", 0))


class FamilySolver(CommandSolver):
    """What the solvers of Pi and omp share."""

    def options(self, attempt: Attempt) -> list[str]:
        """The host's own options for an unattended run."""
        raise NotImplementedError

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        offer = ["--append-system-prompt", str(offer_file(attempt))]
        return self.follow(
            attempt,
            [*_UNATTENDED, *model_option(attempt), *offer, *self.options(attempt)],
            Messages(),
        )
