"""The one way out of this machine, for every route.

`allow_list.py` lists what passes, and `privacy.py` checks it.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from rematch_core.api import (
    AGENT,
    CLEARED,
    FRAGMENT,
    SHARED,
    SKILL,
    SPEC,
    TRAVELS,
    App,
    Entry,
    EntryState,
    Finding,
    Json,
    Origin,
    Record,
    RematchError,
    Row,
    Session,
    parse_object,
    pretty_json,
    read_origin,
)
from rematch_core.api import pseudonym as pseudonym
from rematch_plugins.kit.variants import with_spec
from rematch_plugins.sharing import allow_list
from rematch_plugins.sharing.excluded import Excluded
from rematch_plugins.sharing.privacy import Privacy, rule_findings

_ORIGIN = re.compile(r"[a-z][a-z-]*(:[a-z0-9-]+)?")


class Withheld(RematchError):
    """One entry may not leave. A route that carries many reports it, and carries on."""

    def __init__(self, name: str, reasons: list[Finding] | list[str]) -> None:
        super().__init__(
            "\n".join([f"{name} stays on this machine:", *(f"  {reason}" for reason in reasons)])
        )
        self.reasons = [str(reason) for reason in reasons]


class Outbound:
    """Make one for each run of a route. On a work machine that raises, until the policy allows it.

    `staying` is for what is only written locally, such as a git branch that is not pushed: the work
    rule is off.
    """

    def __init__(self, app: App, *, staying: bool = False, destination: Path | None = None) -> None:
        self._app = app
        self._destination = destination
        self.at_work = app.policy.context == "work" and not staying
        if self.at_work and not app.policy.allow_export:
            raise RematchError(
                "This is a work machine, so nothing leaves it. If your employer's rules allow it, "
                "run `rematch config set allow_export true`."
            )

    def entry(self, state: EntryState, revision: str = "") -> Entry:
        """What may leave of a revision, by default the current one.

        Its hash differs if something stayed behind.
        """
        entry = self.candidate(state, revision)
        if self.at_work and not self.is_cleared(state, entry):
            raise Withheld(
                state.name,
                ["This is a work machine. Approve it with `rematch library export` first."],
            )
        return entry

    def candidate(self, state: EntryState, revision: str = "", *, transfer: bool = False) -> Entry:
        """The same before the user's yes, for routes that then show it and ask.

        `transfer` adds that lint rule.
        """
        if self.excluded.holds(state):
            raise Withheld(
                state.name, ["It comes from a folder that is under `exclude` in the policy."]
            )
        stored = self._app.library.content(state, revision)
        privacy = self._privacy
        try:
            entry = _allowed_files(stored)
            found = privacy.findings(entry)
            if transfer or self.at_work:
                found += rule_findings(self._app, with_spec(entry, transfer=True), ["transfer"])
        except RematchError as error:
            raise Withheld(state.name, [str(error)]) from None
        if found or not entry.files:
            raise Withheld(state.name, found or ["Its text is no longer stored."])
        return entry

    def clear(self, state: EntryState, revision: str, shown: Entry) -> None:
        """Record the user's yes to exactly the files of `revision` that they were shown."""
        data = {"hash": revision, "shown": shown.revision}
        self._app.gate.clear(state.id, revision, shown.revision)
        self._cleared.setdefault(state.id, []).append(data)

    def is_cleared(self, state: EntryState, entry: Entry) -> bool:
        return any(
            cleared["shown"] == entry.revision for cleared in self._cleared.get(state.id, ())
        )

    def last_cleared(self, state: EntryState) -> Json:
        return self._cleared.get(state.id, [{}])[-1]

    def row(self, row: Row) -> Row | None:
        """A journal row as it may leave, or None.

        At work, a row that is held back now may leave after a `clear`.
        """
        keys = TRAVELS.get(row.event)
        if keys is None or "revoked" in row.data:
            return None
        if row.entry in self.excluded.entries or row.data.get("voter") in self.excluded.sessions:
            return None
        if self.at_work and (
            row.entry not in self._cleared or row.event in allow_list.NOT_FROM_WORK
        ):
            return None
        fields = {key: allow_list.ROW_DATA[key] for key in keys.needed + keys.optional}
        data = self._pick(row.data, fields, row.entry)
        cause = data.get("origin") or row.public_cause
        return row._replace(cause=cause, data=data)

    def session(self, session: Session) -> Json | None:
        """None also for a session that was stored before its folder was excluded."""
        if self.at_work or session.key in self.excluded.sessions:
            return None
        return self._pick(vars(session), allow_list.SESSION)

    def figures(self, what: str, data: Mapping[str, Any], entry: str = "") -> Json | None:
        """One of `allowed.LAKE`. From work, only the `state` of an entry that is cleared."""
        if self.at_work and (what != "state" or entry not in self._cleared):
            return None
        excluded = self.excluded
        if data.get("entry", entry) in excluded.entries or data.get("branch") in excluded.branches:
            return None
        return self._pick(data, allow_list.LAKE[what], entry)

    def event(self, record: Record, *, traces: bool = False) -> Json | None:
        """A record's `kind` and allowed fields. `traces` adds prompts, commands and outputs."""
        if self.at_work or record.kind not in allow_list.RECORDS:
            return None
        fields = allow_list.RECORDS[record.kind]
        return {"kind": record.kind} | self._pick(
            vars(record), fields | allow_list.TRACES.get(record.kind, {}) if traces else fields
        )

    def branch(self, branch: str) -> str:
        """A branch is named after its repository or folder, which may be named after the user.

        See `local_branch`.
        """
        if self.at_work:
            return SHARED
        if not branch or self._privacy.is_safe(branch):
            return branch
        return f"project-{branch.rpartition('-')[2]}"

    def text(self, text: str, what: str) -> str:
        """The last check, for text that a route writes itself, such as a commit message."""
        if found := self._privacy.text_findings(text):
            raise Withheld(
                what,
                [f"line {finding.line}: [{finding.rule}] {finding.message}" for finding in found],
            )
        return text

    def label(self, text: str) -> str:
        return text if not text or self._privacy.is_safe(text) else "withheld"

    def _pick(self, data: Mapping[str, Any], fields: allow_list.Fields, entry: str = "") -> Json:
        return {
            name: data[name]
            if conversion == "plain"
            else self._convert(conversion, data[name], entry)
            for name, conversion in fields.items()
            if name in data
        }

    def _convert(self, conversion: allow_list.Conversion, value: Any, entry: str) -> Any:
        if conversion == "pseudonym":
            return pseudonym(value)
        if conversion == "label":
            return self.label(value)
        if conversion == "branch":
            return self.branch(value)
        if conversion == "pseudonyms":
            return sorted(map(pseudonym, value))
        if conversion == "evidence":
            if self.at_work:
                return []
            return [self._pick(item, allow_list.EVIDENCE) for item in value]
        if conversion == "revision":
            return self._pick(value, allow_list.REVISION)
        if conversion == "name":
            if self._privacy.is_safe(value):
                return value
            return f"entry-{entry}"
        return self._origin(value)

    def _origin(self, stored: str) -> str:
        """Other machines decide by the origin too, so it leaves even where its source may not."""
        if _ORIGIN.fullmatch(stored) and self._privacy.is_safe(stored):
            return stored
        origin = read_origin(stored)[0]
        if origin is Origin.OTHER:
            return "withheld"
        return origin.of("withheld")

    @cached_property
    def excluded(self) -> Excluded:
        return Excluded(self._app)

    @cached_property
    def _cleared(self) -> dict[str, list[Json]]:
        cleared: dict[str, list[Json]] = {}
        for row in self._app.journal.rows(event=CLEARED):
            cleared.setdefault(row.entry, []).append(row.data)
        return cleared

    @cached_property
    def _privacy(self) -> Privacy:
        privacy = Privacy(self._app, self._destination)
        known = self._app.library.labels() | self._app.sessions.labels()
        privacy.screen([SKILL, SPEC, AGENT, FRAGMENT, SHARED, *sorted(known)])
        return privacy


def check_destination(app: App, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise RematchError(f"{folder} is a file. Name a folder with --to.")
    if folder.resolve().is_relative_to(app.root.path):
        raise RematchError(
            f"{folder} is inside rematch's own folder. Name one outside it with --to."
        )


def local_branch(app: App, arrived: str) -> str:
    """This machine's name for a branch that may have left another without its label."""
    label, _, mark = arrived.rpartition("-")
    known = app.library.branches() if label == "project" else []
    return next(
        (branch for branch in known if branch.endswith(f"-{mark}") and branch != arrived), arrived
    )


def _allowed_files(entry: Entry) -> Entry:
    files = {
        path: entry.files[path]
        for path in (*entry.prose, *entry.scripts, SPEC)
        if path in entry.files
    }
    spec = parse_object(files.get(SPEC, b"{}"), SPEC)
    if spec.keys() - allow_list.SPEC_KEYS:
        files[SPEC] = pretty_json(
            {key: spec[key] for key in spec if key in allow_list.SPEC_KEYS}
        ).encode()
    return Entry(entry.name, files)
