from rematch_core.api import Matcher, RematchError, Rollout, Task, ToolCall, Verdict
from rematch_plugins.kit.excerpts import describe_call


def verify(task: Task, rollout: Rollout) -> Verdict:
    """Passes if no call matches `mistake`. Doing nothing is no pass: some call must be made, and match `when`."""
    mistake, when = (Matcher(task.settings.get(key) or {}) for key in ("mistake", "when"))
    if not mistake.describes_calls:
        raise RematchError("The verifier recurrence needs the setting `mistake`, a matcher.")
    calls = [record for record in rollout.records if isinstance(record, ToolCall)]
    if wrong := next(filter(mistake.matches, calls), None):
        return Verdict(False, f"the mistake happened again: {describe_call(wrong, 500)}")
    if not any(map(when.matches, calls)):
        return Verdict(False, "the agent never came to the step at which the mistake was made")
    return Verdict(True)
