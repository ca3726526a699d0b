"""What omp adds to the family's live events: subagents that rematch has rendered."""

from rematch_core.api import LiveSession, Offered, Runtime, ToolCall
from rematch_harness_kit.pi_family.live import Translator
from rematch_harness_kit.shim import serve_shim


def main(runtime: Runtime, arguments: list[str]) -> None:
    serve_shim(runtime.root, OmpTranslator(runtime).handle)


def agent_name(entry: Offered) -> str:
    """The prefix keeps an entry from taking the place of a subagent of omp's or the user's."""
    return f"rematch-{entry.agent['name']}"


class OmpTranslator(Translator):
    def objection(self, session: LiveSession, call: ToolCall) -> str:
        """omp lists the user's subagents in every repository."""
        if call.tool != "task":
            return ""
        tasks = [call.input, *(call.input["tasks"] if isinstance(call.input.get("tasks"), list) else ())]
        wanted = {str(task.get("agent")).strip() for task in tasks if isinstance(task, dict)}
        rendered = {agent_name(entry) for entry in self.runtime.snapshot.entries if entry.agent}
        refused = (wanted & rendered) - {agent_name(entry) for entry in session.entries if entry.agent}
        return f"The subagent {min(refused)} is not approved for this repository. Use another." if refused else ""
