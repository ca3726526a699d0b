"""The checks that the gate makes: is the evidence real, and what do lint and the receipt say."""

from collections.abc import Sequence

from rematch_core.base.errors import RematchError
from rematch_core.base.project import SHARED
from rematch_core.entries.entry import Entry
from rematch_core.entries.lint import FORMAT_RULE, LintContext, run_lint
from rematch_core.entries.receipts import make_receipt
from rematch_core.entries.state import Evidence, Revision
from rematch_core.parts import Parts
from rematch_core.store.library import Report
from rematch_core.traces.files import OWN_HARNESS
from rematch_core.traces.records import Input

#: A hook's receipt replays its evidence, and this many of the branch's latest sessions.
REPLAYED_SESSIONS = 100


def verify(parts: Parts, evidence: Sequence[Evidence]) -> list[Evidence]:
    """`evidence` with the facts that its traces give.

    What the proposer claimed about it is ignored.
    """
    if not evidence:
        raise RematchError(
            "There is no proposal without a trace: give at least one piece of evidence."
        )
    verified = []
    for item in evidence:
        session = parts.sessions.get(item.session)
        # One row of a transcript can give several records, which then share its id.
        found = [r for r in parts.traces.read(item.session) if r.id and r.id == item.record]
        record = max(found, key=lambda r: isinstance(r, Input), default=None)
        if session is None or record is None:
            raise RematchError(
                f"The evidence {item.record!r} is not in the trace of {item.session}."
            )
        human = isinstance(record, Input) and record.human is True and not record.agent
        verified.append(item._replace(thread=session.thread, at=record.at, human=human))
    return verified


def examine(
    parts: Parts,
    entry: Entry,
    branch: str,
    evidence: Sequence[Evidence],
    *,
    quoted: bool,
    replaces: str = "",
    alone: bool = False,
) -> tuple[Revision, Report]:
    """With `alone`, the budget is the entry's own, and an overfull branch is cut by
    rank when it is offered.
    """
    typed = [
        item for item in evidence if item.human and not item.session.startswith(f"{OWN_HARNESS}/")
    ]
    quotes = tuple(
        filter(None, (parts.traces.quote(item.session, item.record) for item in typed[-5:]))
    )
    used = 0 if alone else parts.library.budget_used(branch, replaces)
    report = Report(run_lint(parts.plugins, entry, LintContext(quotes, used)))
    if any(finding.rule == FORMAT_RULE for finding in report.findings):
        return unreadable(entry.revision, quoted=quoted), report
    _describe(report, entry)
    keys = []
    if entry.spec.hook is not None:
        recent = parts.sessions.recent(None if branch == SHARED else branch, REPLAYED_SESSIONS)
        keys = [
            item.session for item in evidence if item.offending and parts.traces.parts(item.session)
        ] + [session.key for session in recent]
    receipt = make_receipt(
        parts.plugins, entry, evidence, {key: parts.traces.read(key) for key in keys}
    )
    report.findings += receipt.failures
    report.receipt = receipt.lines
    report.hook = receipt.hook
    rules = [finding.rule for finding in report.findings]
    sound = all(finding.waivable for finding in report.findings)
    return Revision(
        entry.revision, entry.spec.kind, list(entry.parts), rules, sound, quoted, entry.always_on
    ), report


def unreadable(revision: str, *, quoted: bool) -> Revision:
    return Revision(revision, "skill", [], [FORMAT_RULE], sound=False, quoted=quoted, always_on=0)


def _describe(report: Report, entry: Entry) -> None:
    from rematch_core.entries.spec import plain

    spec = entry.spec
    report.description = entry.description
    report.when = plain(spec.when)
    report.mistake = plain(spec.mistake)
    report.omission = plain(spec.omission)
    report.written = plain(spec.written)
    report.says_more = entry.says_more
    report.enforces = spec.enforces or ""
    report.transfer = spec.transfer
    report.ext = spec.ext
