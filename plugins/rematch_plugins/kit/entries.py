"""What the commands that write entries share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rematch_core.api import (
    ACTIVE,
    BUDGET,
    SHARED,
    App,
    Asker,
    Entry,
    Finding,
    Models,
    one_line,
)
from rematch_plugins.kit.imported import secrets_in


def asker_for(app: App, branch: str) -> Asker | None:
    """The policy's named runner, else the harness and provider of the branch's latest session."""
    models = Models(app)
    route = models.named_route() or next(map(models.route, app.sessions.recent(branch, 1)), None)
    if not route:
        return None
    return Asker(models, route, urgent=True, insistent=True)


def free_budget(app: App, branch: str, without: str = "") -> int:
    """Always-on bytes left in a branch once everything that waits there has been approved."""
    waiting = [
        s
        for s in app.library.entries(branch, SHARED)
        if s.standing in ACTIVE and s.status == "refused"
    ]
    held = sum(state.current.always_on for state in waiting if state.id != without)
    return BUDGET - app.library.budget_used(branch, without) - held


def summarise_findings(findings: Sequence[Finding]) -> Iterator[str]:
    """One line for each rule."""
    by_rule = defaultdict(list)
    for finding in findings:
        by_rule[finding.rule].append(finding)
    for rule, found in by_rule.items():
        gravest = min(found, key=lambda finding: finding.waivable)
        others = len({(finding.file, finding.line) for finding in found}) - 1
        more = f" and {others} more" if others else ""
        yield f"[{rule}] {gravest.file}:{gravest.line}{more}: {one_line(gravest.message, 220)}"


def secret_in(entry: Entry) -> Finding | None:
    """Other findings can be held for the user to read.

    An entry with a credential must not reach the disk.
    """
    for path in sorted(entry.files):
        for kind, line in secrets_in(entry, entry.text(path)):
            message = (
                f"This looks like a credential ({kind}). "
                "Replace it with an environment variable's name."
            )
            return Finding(message, path, line, rule="secret")
    return None
