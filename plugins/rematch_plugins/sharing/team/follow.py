"""Keeping the library in step with a repository's rules.

What arrives or changes waits for the user.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rematch_core.api import (
    ACTIVE,
    SHARED,
    SKILL,
    SPEC,
    App,
    Entry,
    EntryState,
    Evidence,
    Origin,
    Project,
    Reason,
    RematchError,
    Run,
    Schema,
    is_excluded,
    parse_object,
    pretty_json,
    render_document,
    watch_files,
)
from rematch_plugins.kit.git import Git
from rematch_plugins.sharing.privacy import rule_findings
from rematch_plugins.sharing.team.block import line_of
from rematch_plugins.sharing.team.checkout import Checkout
from rematch_plugins.sharing.team.rules import FOLDER, Rule, Rules, is_twin, says
from rematch_plugins.sharing.team.written import retire_rewritten

# `seen` is the hash of the rule as it was last taken in, so the user's own edits stand until the
# team makes another.
_SCHEMA = Schema(
    "team",
    [
        [
            """CREATE TABLE team_rules (
                branch TEXT, name TEXT, entry TEXT, folder TEXT, seen TEXT, problem TEXT,
                PRIMARY KEY (branch, name))"""
        ]
    ],
)
#: What these find is not even stored, since no waiver should let a stranger's text do it.
_NEVER_WAIVED = ("inert", "secret")
_RECENT_SESSIONS = 50


@dataclass
class Followed:
    """What this machine makes of one rule."""

    rule: Rule
    #: Its copy, the entry that it was shipped from, or an entry of the user's that says the same.
    state: EntryState | None = None
    problem: str = ""


@dataclass
class _Link:
    entry: str = ""
    folder: str = ""
    seen: str = ""
    problem: str = ""


def follow_sessions(app: App, run: Run) -> None:
    """For each repository, the checkout that was worked in last."""
    sessions = list(run.live)
    if run.history:
        sessions += app.sessions.recent(limit=_RECENT_SESSIONS)
    folders = [session.cwd for session in sorted(sessions, key=lambda session: session.last)]
    if run.history:
        folders.append(os.getcwd())
    projects = [app.projects.find(cwd) for cwd in folders if os.path.isdir(cwd)]
    for project in {project.branch: project for project in projects}.values():
        _follow(app, project)


def follow_here(app: App, run: Run) -> None:
    _follow(app, app.projects.find(os.getcwd()))


def _follow(app: App, project: Project) -> None:
    if app.policy.enabled and not why_not(app, project):
        Follower(app, project).follow()


def why_not(app: App, project: Project) -> str:
    """Why this folder's rules are not followed; empty if they are."""
    top = Path(project.top)
    if not (top / ".git").exists():
        return f"{top} is not in a git repository."
    # A home folder that is a repository of dotfiles.
    if app.root.path.is_relative_to(top.resolve() / FOLDER):
        return f"{top / FOLDER} is rematch's own folder."
    if is_excluded(project.top, app.policy.excluded_folders()):
        return f"{top} is under `exclude` in the policy."
    return ""


class Follower:
    def __init__(self, app: App, project: Project) -> None:
        app.store.ensure(_SCHEMA)
        self._app = app
        self._project = project
        self._checkout = Checkout(project.top)
        self.rules = Rules(self._checkout)
        #: By the rule's name, filled in by `follow`.
        self.followed: dict[str, Followed] = {}

    def follow(self) -> None:
        # A hook names its lesson, so lessons go first.
        for rule in sorted(self.rules.standing.values(), key=lambda rule: rule.is_hook):
            self.followed[rule.name] = self._follow_rule(rule)
        for name, link in self._links().items():
            if name not in self.rules.standing and not self.rules.is_unreadable(name):
                self._withdraw(name, link)
        for rule in self.rules.deleted.values():
            if state := self._entry_of(rule, _Link()):
                self._withdraw(rule.name, self._links().get(rule.name, _Link(state.id)))
        retire_rewritten(self._app, self._checkout, self._project.branches)
        # Before the watch says that all is in step, sessions must be able to see it.
        if self._app.journal.changed:
            self._app.publish()
        watch_files(self._app.root, self._project, {FOLDER, *self._checkout.asked})

    def _follow_rule(self, rule: Rule) -> Followed:
        copy = rule.as_entry(enforces=self._lesson_id(rule))
        # Under the lock, since a command and the worker may both have come upon it.
        with self._app.store.transaction():
            link = self._links().get(rule.name, _Link())
            state = self._entry_of(rule, link)
            if state is None and (twin := self._twin_of(rule)):
                return Followed(rule, twin)
            if link.seen != copy.revision or not (state or link.problem):
                link = _Link(folder=rule.folder, seen=copy.revision)
                try:
                    state = self._take_in(rule, copy, state)
                except RematchError as error:
                    link.problem = str(error)
                link.entry = state.id if state else ""
                self._save(rule.name, link)
            if state and link.problem:
                state = self._retire(state, Reason.TEAM_REMOVED)
            elif state and state.reason is Reason.TEAM_REMOVED and not state.pinned:
                state = self._app.gate.change(state.id, "revive", "rematch", Reason.TEAM_CHANGED)
        return Followed(rule, state, link.problem)

    def _take_in(self, rule: Rule, copy: Entry, state: EntryState | None) -> EntryState:
        gate = self._app.gate
        if state and state.made_by is not Origin.TEAM:
            if self._is_as_shipped(rule, state):
                return state
            copy = _reworded(self._app.library.content(state), rule)
        if state and (state.pinned or says(self._app.library.content(state), rule)):
            return state
        if found := rule_findings(self._app, copy, _NEVER_WAIVED):
            raise RematchError(f"[{found[0].rule}] {found[0].message}")
        if state:
            cause = Reason.TEAM_CHANGED
            return gate.amend(state.id, copy, self._evidence, hold=True, cause=cause, withdraw=True)
        origin = Origin.TEAM.of(rule.name)
        return gate.stage(copy, self._project.branch, origin, self._evidence, hold=True)

    def _is_as_shipped(self, rule: Rule, state: EntryState) -> bool:
        """Then the repository has no news for its author, who may have moved on since."""
        if rule.shipped_from != state.id:
            return False
        rows = list(self._app.journal.rows(state.id))
        if any(row.reason is Reason.TEAM_CHANGED and row.event == "amended" for row in rows):
            return False
        hashes = [row.data["revision"]["hash"] for row in rows if "revision" in row.data]
        shipped = [one for one in hashes if one.startswith(rule.revision)]
        # A revision that is not here came from the author's other machine.
        return not shipped or says(self._app.library.content(state, shipped[0]), rule)

    def _withdraw(self, name: str, link: _Link) -> None:
        state = self._app.journal.state(link.entry)
        if state is None or state.standing not in ACTIVE or link.seen == Reason.TEAM_REMOVED:
            return
        if name in self.rules.deleted or not state.live or self._once_had(link.folder):
            with self._app.store.transaction():
                self._retire(state, Reason.TEAM_REMOVED)
                # If the user brings it back, it is theirs.
                self._save(name, _Link(state.id, link.folder, Reason.TEAM_REMOVED))

    def _once_had(self, folder: str) -> bool:
        """A git branch from before a rule was merged has not deleted it."""
        git = Git(Path(self._project.top))
        return bool(git.maybe("rev-list", "-1", "HEAD", "--", folder)) or (
            git.maybe("rev-parse", "--is-shallow-repository") == "true"
        )

    def _retire(self, state: EntryState, cause: Reason) -> EntryState:
        if state.standing in ACTIVE and state.allows("retire", "rematch"):
            return self._app.gate.change(state.id, "retire", "rematch", cause)
        return state

    def _entry_of(self, rule: Rule, link: _Link) -> EntryState | None:
        """One team does not change an entry that the user has in every repository."""
        for wanted in (link.entry, rule.shipped_from):
            state = self._app.journal.state(wanted) if wanted else None
            if state and state.branch in self._project.branches:
                return state
        copies = (state for state in self._entries() if state.made_from(Origin.TEAM, rule.name))
        return next(copies, None)

    def _twin_of(self, rule: Rule) -> EntryState | None:
        return next((state for state, content in self._own if is_twin(content, rule)), None)

    @cached_property
    def _own(self) -> list[tuple[EntryState, Entry]]:
        return [
            (state, self._app.library.content(state, state.live.revision))
            for state in self._entries()
            if state.live and state.made_by is not Origin.TEAM
        ]

    def _lesson_id(self, hook: Rule) -> str:
        """A repository's hook speaks only for that repository's lessons."""
        lesson = self.followed.get(hook.enforces) if hook.is_hook else None
        return lesson.state.id if lesson and lesson.state else ""

    def _entries(self) -> list[EntryState]:
        return self._app.library.entries(*self._project.branches, SHARED)

    def _links(self) -> dict[str, _Link]:
        return dict(self._link_rows())

    def _link_rows(self) -> Iterator[tuple[str, _Link]]:
        query = "SELECT name, entry, folder, seen, problem FROM team_rules WHERE branch = ?"
        for branch in reversed(self._project.branches):
            for name, *fields in self._app.store.execute(query, branch).fetchall():
                yield name, _Link(*fields)

    def _save(self, name: str, link: _Link) -> None:
        self._app.store.put("team_rules", branch=self._project.branch, name=name, **vars(link))

    @cached_property
    def _evidence(self) -> list[Evidence]:
        """Nobody typed it here, so the gate makes even the text wait."""
        text = f"the repository's {FOLDER} folder"
        return [self._app.sessions.record_request(text, self._project.branch, human=False)]


def _reworded(own: Entry, rule: Rule) -> Entry:
    """The author's entry with the team's words and predicates. A long skill keeps its body."""
    spec = parse_object(own.files[SPEC], SPEC)
    kept = {key: spec[key] for key in spec if key not in ("mistake", "omission", "written")}
    files = {**own.files, SPEC: pretty_json(kept | rule.predicates).encode()}
    if not rule.is_hook:
        body = "" if line_of(own) else own.document().body
        files[SKILL] = render_document({"name": own.name, "description": rule.text}, body).encode()
    return Entry(own.name, files)
