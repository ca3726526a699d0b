"""Showing the user what an approval would make live."""

import difflib

from rematch_core.api import (
    App,
    Entry,
    EntryState,
    HookMode,
    Origin,
    Reason,
    repository_name,
    say,
    visible,
)

#: The digest cuts a diff here. Approval shows all of it.
DIFF_LIMIT = 4096
#: A longer diff may scroll its start off the screen.
_SCREEN_LINES = 40
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def describe_pending(app: App, state: EntryState, *, cut: bool = False) -> tuple[str, bool]:
    """The text, and whether it holds the whole diff."""
    report = app.library.report(state)
    lines = [
        f"{state.name} ({repository_name(state.branch)}, id {state.id}) waits for approval: "
        f"{'+'.join(state.pending)}"
    ]
    if report.hook:
        lines.append(f"Pass condition: {report.hook['condition']}")
        if unable := _hosts_without(app, report.hook["mode"]):
            lines.append(f"It cannot run in: {', '.join(unable)}.")
    lines += [f"Receipt: {line}" for line in report.receipt]
    if _comes_from_repository(app, state):
        lines.append("It comes from the repository's .rematch folder, which others can write to.")
    elif "text" in state.pending and not state.current.quoted:
        lines.append("No correction of yours stands behind this text.")
    lines += [f"Approving waives {finding}" for finding in report.findings]
    diff = pending_diff(app, state).encode()
    whole = not cut or len(diff) <= DIFF_LIMIT
    if not whole:
        note = f"\n[cut at {DIFF_LIMIT:,} of {len(diff):,} bytes; approval shows all of it]"
        diff = diff[:DIFF_LIMIT].decode(errors="ignore").encode() + note.encode()
    return "\n".join([*map(visible, lines), diff.decode()]), whole


def _comes_from_repository(app: App, state: EntryState) -> bool:
    amendments = list(app.journal.rows(state.id, "amended"))
    if amendments and amendments[-1].reason is Reason.TEAM_CHANGED:
        return True
    return state.made_by is Origin.TEAM


def _hosts_without(app: App, mode: str) -> list[str]:
    """The installed hosts that lack something that this hook mode needs."""
    needs = {
        need for known in app.plugins.all(HookMode) if known.name == mode for need in known.needs
    }
    return [
        harness.name for harness in app.installed_harnesses() if not needs <= harness.capabilities
    ]


def pending_diff(app: App, state: EntryState) -> str:
    """From what was last approved to the entry as it stands."""
    if state.approvals:
        approved = app.library.content(state, state.approvals[-1])
    else:
        approved = Entry(state.name, {})
    return entry_diff(approved, app.library.content(state))


def entry_diff(old: Entry, new: Entry) -> str:
    """Safe to print: neither a file's text nor its name can hide anything, or make a
    line of its own.
    """
    lines: list[str] = []
    for path in sorted({*old.files, *new.files}):
        before, after = (
            entry.text(path).removesuffix("\n").split("\n") if path in entry.files else []
            for entry in (old, new)
        )
        lines += difflib.unified_diff(
            before, after, path if before else "/dev/null", path, lineterm=""
        )
    return (
        "\n".join(map(visible, lines))
        or "Only line ends, encoding or links differ from what you approved."
    )


def say_diff(text: str, indent: str = "") -> None:
    """Print text that holds a diff, in colour."""
    for line in text.split("\n"):
        say(indent + line, _COLOURS.get(line[:1], ""))


def say_pending(app: App, state: EntryState) -> None:
    text = describe_pending(app, state)[0]
    say_diff(text)
    if (lines := text.count("\n") + 1) > _SCREEN_LINES:
        say(f"That was {lines:,} lines. Scroll up if you have not seen them all.")
