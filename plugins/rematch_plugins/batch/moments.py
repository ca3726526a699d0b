"""The moment at which the agent went wrong, read from a redirect's trace."""

import os
import re
from itertools import takewhile

from rematch_core.api import (
    App,
    Input,
    Json,
    Matcher,
    Redirect,
    RematchError,
    Start,
    ToolCall,
    exchanges,
    find_project,
)
from rematch_plugins.kit.excerpts import describe_call
from rematch_plugins.reflection.facets import checkout

_CALLS_SHOWN = 5


class Moment:
    def __init__(self, app: App, redirect: Redirect) -> None:
        session = app.sessions.get(redirect.session)
        records = app.trace_to_send(redirect.session)
        said = next(
            (exchange for exchange in exchanges(records) if exchange.input.id == redirect.record),
            None,
        )
        if session is None or said is None:
            raise RematchError("That redirect's session is no longer stored.")
        self.redirect = redirect
        self.session = session
        self._app = app
        self._calls = said.before
        self._earlier = list(takewhile(lambda record: record is not said.input, records))
        # Two inputs in a row answer the same calls, and the prompt is the one before those.
        cut = next(
            (
                at
                for at, record in enumerate(self._earlier)
                if self._calls and record is self._calls[0]
            ),
            None,
        )
        self._prompts = [
            record
            for record in self._earlier[:cut]
            if isinstance(record, Input)
            and record.human is True
            and record.starts_turn
            and not record.agent
        ]

    def prompt(self) -> str:
        if not self._prompts:
            raise RematchError(
                "No typed prompt comes before that redirect. Give one with --prompt."
            )
        if len(self._prompts) > 1:
            self._app.warn(
                "That prompt was not its session's first, and the earlier turns are not replayed. "
                "If it cannot stand alone, give --prompt and --commit."
            )
        return self._prompts[-1].text

    def commit(self) -> str:
        """Where the checkout stood when the session last started or resumed."""
        known = [
            r.commit
            for r in self._earlier
            if isinstance(r, Start) and re.fullmatch(r"[0-9a-f]{7,64}", r.commit)
        ]
        if not known:
            raise RematchError(
                f"The commit at which {self.session.key} ran is unknown: it was not traced live, "
                "or its folder had no "
                "commit. Name one with --commit."
            )
        return known[-1]

    def folder(self) -> str:
        """The session's own, else any checkout of its repository."""
        for cwd in (
            self.session.cwd,
            os.getcwd(),
            str(checkout(self._app, self.session.branch) or ""),
        ):
            if os.path.isdir(cwd) and self.session.branch in self._app.projects.find(cwd).branches:
                if cwd == self.session.cwd:
                    return cwd
                return find_project(cwd).top
        raise RematchError(
            f"The session's folder, {self.session.cwd}, is gone. "
            "Run this in a clone of its repository."
        )

    def recurrence(self) -> Json:
        """The verifier's settings, from the entry that holds the redirect's lesson."""
        states = self._app.library.entries()
        record = self.redirect.record
        learned = [
            state for state in states if any(item.record == record for item in state.evidence)
        ]
        for state in learned:
            report = self._app.library.report(state)
            if Matcher(report.mistake).describes_calls:
                return {"mistake": report.mistake, "when": report.when}
        message = (
            "No entry says what the mistake was. "
            "Describe it with --mistake PATTERN, or give a --verify command."
        )
        if self._calls:
            message += " Before the redirect, the agent ran:"
            message += "".join(map(_listed, self._calls[-_CALLS_SHOWN:]))
        raise RematchError(message)


def moment_of(app: App, text: str) -> Moment:
    """`text` is the start of a redirect's id, or names an entry that was learned from one."""
    found = [redirect for redirect in app.redirects.all() if redirect.record.startswith(text)]
    named = [state for state in app.library.entries() if text in (state.id, state.name)]
    if named:
        evidence = app.library.find(text).evidence
        cited = (app.redirects.get(item.record) for item in evidence)
        found = list(filter(None, cited))[-1:]
    if len(found) != 1:
        if named:
            what = "was not learned from a redirect"
        else:
            what = "is not one redirect's id, or an entry's name"
        raise RematchError(f"{text!r} {what}. See `rematch tasks redirects`.")
    return Moment(app, found[0])


def _listed(call: ToolCall) -> str:
    return f"\n  {describe_call(call, 120)}"
