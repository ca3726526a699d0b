"""The audit's rows, as data. Each has its evidence, and the one command that acts on it."""

import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from rematch_core.api import App, Json, Session, one_line
from rematch_plugins.authoring.audit.costs import tokens
from rematch_plugins.authoring.audit.search import Call
from rematch_plugins.authoring.audit.written import Pair, Written
from rematch_plugins.counting.ladder import REMINDER
from rematch_plugins.reflection.lessons.records import Kind, Lesson, Telling

_EXAMPLES = 5
#: A prompt that is sent again in a new session within this many seconds is the same occasion.
_ONE_OCCASION = 3600


class Rows:
    def __init__(self, app: App, sessions: Mapping[str, Session]) -> None:
        self._app = app
        self._sessions = sessions

    def rules(self, lines: Sequence[Written], pairs: Sequence[Pair]) -> list[Json]:
        """The lines that were said again, or that a hook could enforce."""
        repeating = defaultdict(list)
        for pair in pairs:
            if pair.agrees and self._later(pair):
                repeating[pair.written].append(pair)
        # The user has changed their mind about these, so they are not to be enforced.
        overruled = {pair.written for pair in pairs if not pair.agrees and self._later(pair)}
        rows = [
            self._rule(line, repeating[line])
            for line in lines
            if (line.hook or repeating[line]) and line not in overruled
        ]
        return sorted(rows, key=lambda row: (-row["sessions"], -(row["breaches"] or 0)))

    def contradicted(self, pairs: Sequence[Pair]) -> list[Json]:
        return [
            _place(pair.written)
            | {"lesson": pair.lesson.id, "gist": pair.lesson.gist}
            | {"quotes": _quotes(self._later(pair)), "command": _edit(pair.written)}
            for pair in pairs
            if not pair.agrees and self._later(pair)
        ]

    def failing(self, written: Written, command: str, failures: Sequence[Call]) -> Json:
        return _place(written) | {
            "fails": command,
            "failures": len(failures),
            "sessions": self._count(failures),
            "calls": _calls(failures),
            "command": _edit(written),
        }

    def missing(self, lessons: Iterable[Lesson], branches: Collection[str]) -> list[Json]:
        """Those that were said here in two sessions, or in so many words as a rule."""
        rows = []
        for lesson in lessons:
            # A report that something is broken states no rule.
            here = (told for told in lesson.tellings if told.branch in branches)
            tellings = [told for told in here if told.kind is not Kind.FAILURE]
            is_repeated = (
                self._count(tellings) > 1 and tellings[-1].at - tellings[0].at > _ONE_OCCASION
            )
            is_asked_for = is_repeated or (tellings and lesson.is_verbatim)
            if not is_asked_for or lesson.personal or lesson.dismissed:
                continue
            state = lesson.entry_in(tellings[-1].branch)
            if state and state.live and not self._app.library.report(state).written:
                command = f"rematch ship {state.name} --scope team"
            elif lesson.waits_for_review and lesson.is_ripe:
                command = "rematch review"
            else:
                continue
            row = {"lesson": lesson.id, "gist": lesson.gist, "sessions": self._count(tellings)}
            rows.append(row | {"quotes": _quotes(tellings), "command": command})
        return rows

    def _rule(self, written: Written, pairs: Sequence[Pair]) -> Json:
        said = list({told.record: told for pair in pairs for told in self._later(pair)}.values())
        hook = written.hook
        was_searched = hook and any(map(written.was_in, self._sessions.values()))
        return _place(written) | {
            "tokens": tokens(written.line.text),
            "repeated": len(said),
            "sessions": self._count(said),
            "quotes": _quotes(said),
            "hook": hook and hook | {"message": one_line(written.line.text, 300)},
            "breaches": len(written.breaches) if was_searched else None,
            "calls": _calls(written.breaches),
            "command": _enforce(written) if hook else self._remedy(pairs[0]),
        }

    def _remedy(self, pair: Pair) -> str:
        """For a line that no hook of the audit's can enforce."""
        state = pair.lesson.entry_in(self._later(pair)[-1].branch)
        if state is None or not state.live:
            return "rematch review" if pair.lesson.waits_for_review else _edit(pair.written)
        report = self._app.library.report(state, state.last_good)
        if report.mistake or report.omission:
            return f"rematch enforce {state.name}"
        waits = any(one.name == REMINDER and one.pending for one in self._app.library.entries())
        if waits and not report.when.get("always"):
            return f"rematch library approve {REMINDER}"
        return _edit(pair.written)

    def _later(self, pair: Pair) -> list[Telling]:
        return [
            told
            for told in pair.tellings
            if told.session in self._sessions and pair.written.was_in(self._sessions[told.session])
        ]

    def _count(self, events: Iterable[Telling | Call]) -> int:
        """A session and its forks count once."""
        return len({self._sessions[event.session].thread for event in events})


def short_path(path: str | Path) -> str:
    for folder, mark in ((Path.cwd(), ""), (Path.home(), "~/")):
        if Path(path).is_relative_to(folder):
            return mark + Path(path).relative_to(folder).as_posix()
    return str(path)


def _argument(path: Path, suffix: str = "") -> str:
    """A repository chooses its files' names, and the command is pasted into a shell."""
    short = short_path(path) + suffix
    if short.startswith("~/") and not path.is_relative_to(Path.cwd()):
        return "~/" + shlex.quote(short[2:])
    return shlex.quote(f"./{short}" if short.startswith(("-", "+")) else short)


def _enforce(written: Written) -> str:
    source = written.source
    command = f"rematch enforce {_argument(source.path, f':{written.line.number}')}"
    if source.name:
        return command
    return f"{command} --branch {source.branches[0] if source.branches else 'shared'}"


def _edit(written: Written) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if Path(editor.split()[0]).stem in ("code", "cursor", "codium"):
        return f"{editor} --goto {_argument(written.source.path, f':{written.line.number}')}"
    return f"{editor} +{written.line.number} {_argument(written.source.path)}"


def _place(written: Written) -> Json:
    return {
        "text": written.line.text,
        "path": str(written.source.path),
        "line": written.line.number,
        "changed_at": written.since,
    }


def _quotes(tellings: Iterable[Telling]) -> list[Json]:
    return [
        {"text": one_line(t.quote, 200), "at": t.at, "session": t.session, "branch": t.branch}
        for t in sorted(tellings, key=lambda told: -told.at)[:_EXAMPLES]
    ]


def _calls(calls: Sequence[Call]) -> list[Json]:
    return [
        {"call": c.what, "at": c.at, "session": c.session, "earlier": c.earlier, "error": c.error}
        for c in calls[:_EXAMPLES]
    ]
