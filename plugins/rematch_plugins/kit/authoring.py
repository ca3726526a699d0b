"""What the commands that write entries share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rematch_core.api import ACTIVE, BUDGET, SHARED, App, Asker, Finding, Models, one_line

_PLACES = 1


def asker_for(app: App, branch: str) -> Asker | None:
    """The policy's named runner, else the harness and provider of the branch's latest session."""
    models = Models(app)
    route = models.named_route() or next(map(models.route, app.sessions.recent(branch, 1)), None)
    return Asker(models, route, urgent=True, insistent=True) if route else None


def free_budget(app: App, branch: str, without: str = "") -> int:
    """Always-on bytes left in a branch once everything that waits there has been approved."""
    waiting = [s for s in app.library.entries(branch, SHARED) if s.standing in ACTIVE and s.status == "refused"]
    held = sum(state.current.always_on for state in waiting if state.id != without)
    return BUDGET - app.library.budget_used(branch, without) - held


def summarise_findings(findings: Sequence[Finding]) -> Iterator[str]:
    """One line for each rule."""
    by_rule = defaultdict(list)
    for finding in findings:
        by_rule[finding.rule].append(finding)
    for rule, found in by_rule.items():
        places = list(dict.fromkeys(f"{finding.file}:{finding.line}" for finding in found))
        more = f" and {len(places) - _PLACES} more" if len(places) > _PLACES else ""
        first = min(found, key=lambda finding: finding.waivable)
        yield f"[{rule}] {', '.join(places[:_PLACES])}{more}: {one_line(first.message, 220)}"
