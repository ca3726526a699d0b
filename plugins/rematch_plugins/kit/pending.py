"""Showing the user what an approval would make live."""

import difflib

from rematch_core.api import App, Entry, EntryState, printable

#: The digest cuts a diff here. Approval shows all of it.
DIFF_LIMIT = 4096


def describe_pending(app: App, state: EntryState, *, cut: bool = False) -> tuple[str, bool]:
    """The text, and whether it holds the whole diff."""
    report = app.library.report(state)
    lines = [f"{state.name} ({state.branch}, id {state.id}) waits for approval: {'+'.join(state.pending)}"]
    if report.hook:
        lines.append(f"Pass condition: {report.hook['condition']}")
    lines += [f"Receipt: {line}" for line in report.receipt]
    if "text" in state.pending and not state.current.quoted:
        lines.append("No correction of yours stands behind this text.")
    lines += [f"Approving waives {finding}" for finding in report.findings]
    diff = printable(_diff(_approved_content(app, state), app.library.content(state))).encode()
    whole = not cut or len(diff) <= DIFF_LIMIT
    if not whole:
        note = f"\n[cut at {DIFF_LIMIT:,} of {len(diff):,} bytes; approval shows all of it]"
        diff = diff[:DIFF_LIMIT].decode(errors="ignore").encode() + note.encode()
    return "\n".join([*map(printable, lines), diff.decode()]), whole


def _approved_content(app: App, state: EntryState) -> Entry:
    return app.library.content(state, state.approvals[-1]) if state.approvals else Entry(state.name, {})


def _diff(old: Entry, new: Entry) -> str:
    lines: list[str] = []
    for path in sorted({*old.files, *new.files}):
        before, after = (
            entry.text(path).removesuffix("\n").split("\n") if path in entry.files else [] for entry in (old, new)
        )
        lines += difflib.unified_diff(before, after, path if before else "/dev/null", path, lineterm="")
    return "\n".join(lines) or "Only line ends, encoding or links differ from what you approved."
