"""What omp adds to the family's live events: subagents that rematch has rendered."""

from rematch_core.api import Answer, LiveSession, Runtime, ToolCall
from rematch_harness_kit.hooks import deny_unoffered_subagent
from rematch_harness_kit.pi_family.live import Translator
from rematch_harness_kit.shim import serve_shim

#: It keeps an entry from taking the place of a subagent of omp's or the user's.
PREFIX = "rematch-"


def main(runtime: Runtime, arguments: list[str]) -> None:
    serve_shim(runtime.root, OmpTranslator(runtime).handle)


class OmpTranslator(Translator):
    def check_call(self, session: LiveSession, call: ToolCall, answer: Answer) -> None:
        if call.tool != "task":
            return
        tasks = [call.input]
        if isinstance(batch := call.input.get("tasks"), list):
            tasks += batch
        for task in tasks:
            if isinstance(task, dict):
                deny_unoffered_subagent(session, answer, str(task.get("agent")).strip(), PREFIX)
