"""The audit's answer, as data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rematch_core.api import SHARED, App, Json, Session, one_line, progress_bar, redact
from rematch_plugins.authoring.audit.hooks import hook_for
from rematch_plugins.authoring.audit.rules import Rule, rules_in
from rematch_plugins.authoring.audit.search import Repeat, Seen, search
from rematch_plugins.authoring.audit.sources import Source
from rematch_plugins.kit.git import Git
from rematch_plugins.kit.pool import mapper

_BATCHES = 16
_QUOTES = 5


def last_changed(path: Path, line: int) -> float | None:
    """When the line was committed.

    None if git does not know, as for a line that is not committed yet.
    """
    real = path.resolve()
    blame = Git(real.parent).maybe(
        "blame", "--porcelain", "--no-textconv", "-w", f"-L{line},{line}", "--", real.name
    )
    found = re.match(r"(?!0{40})(?s:.*?)^author-time (\d+)$", blame or "", re.MULTILINE)
    if not found:
        return None
    return float(found[1])


@dataclass
class _Written:
    """A rule in its file, and what history holds against it.

    Keys are record ids, since a fork repeats records.
    """

    source: Source
    rule: Rule
    hook: Json | None
    repeats: dict[str, tuple[Repeat, Session]] = field(default_factory=dict)
    breaches: set[str] = field(default_factory=set)


def tokens(text: str) -> int:
    """An estimate: four characters of ASCII, or one of any other script."""
    plain = len(text.encode("ascii", errors="ignore"))
    return (plain + 3) // 4 + len(text) - plain


def examine(app: App, sources: Sequence[Source], library_branches: Sequence[str]) -> Json:
    """The skills that rematch itself offers in `library_branches` are counted too."""
    stored = app.sessions.recent()
    local = set(library_branches) - {SHARED}
    scopes = {source.branches for source in sources}
    wanted = local.union(*scopes)
    sessions = {
        session.key: session for session in stored if () in scopes or session.branch in wanted
    }
    written = []
    for source in sources:
        for rule in rules_in(source.text, lists_too=not source.skill):
            # A skill's rules hold only while it is in use, which a hook cannot tell.
            hook = None if source.skill else hook_for(rule.text)
            written.append(_Written(source, rule, hook))
    seen = _search(app, written, list(sessions.values()))
    for item in seen:
        _charge(written, item, sessions[item.session])
    within = {
        scope: [i for i in seen if not scope or sessions[i.session].branch in scope]
        for scope in scopes
    }
    rules = [_rule(w, len(within[w.source.branches])) for w in written if w.repeats or w.hook]
    skills = [
        _skill(source, within[source.branches], sessions) for source in sources if source.skill
    ]
    if library_branches:
        skills += _library_skills(app, library_branches, seen, sessions)
    counts = Counter(w.source.path for w in written)
    files = [
        {
            "path": str(s.path),
            "tokens": tokens(s.text),
            "rules": counts[s.path],
            "sessions": len(within[s.branches]),
        }
        for s in sources
        if not s.skill
    ]
    return {
        "sessions": len(sessions),
        "stored_sessions": len(stored),
        "rules": sorted(
            rules, key=lambda rule: (-rule["sessions"], -rule["repeated"], -(rule["breaches"] or 0))
        ),
        "skills": sorted(skills, key=lambda skill: (bool(skill["opened"]), -skill["tokens"])),
        "files": sorted(files, key=lambda file: -file["tokens"]),
    }


def _search(app: App, written: list[_Written], sessions: list[Session]) -> list[Seen]:
    matches = {
        number: w.hook["match"] for number, w in enumerate(written) if w.hook and "match" in w.hook
    }
    job = partial(
        search, app.traces, [w.rule for w in written], matches, app.chosen("flagger").target
    )
    batches = [
        [session.key for session in sessions[start::_BATCHES]]
        for start in range(min(_BATCHES, len(sessions)))
    ]
    seen: list[Seen] = []
    size = sum(session.size for session in sessions)
    with mapper(len(batches), size) as each, progress_bar("Searching", len(sessions)) as advance:
        for batch in each(job, batches):
            seen += batch
            advance(len(batch))
    return seen


def _charge(written: list[_Written], seen: Seen, session: Session) -> None:
    def holds(source: Source) -> bool:
        is_loaded = not source.skill or bool(source.names & seen.opened)
        return is_loaded and (not source.branches or session.branch in source.branches)

    for repeat in seen.repeats:
        if holds(written[repeat.rule].source):
            written[repeat.rule].repeats[repeat.record] = repeat, session
    for number, calls in seen.breaches.items():
        if holds(written[number].source):
            written[number].breaches.update(calls)


def _rule(written: _Written, searched: int) -> Json:
    text = redact(written.rule.text)
    hook = written.hook
    said = sorted(written.repeats.values(), key=lambda pair: -pair[0].at)
    return {
        "text": text,
        "path": str(written.source.path),
        "line": written.rule.line,
        "tokens": tokens(text),
        "repeated": len(said),
        "changed_at": last_changed(written.source.path, written.rule.line) if said else None,
        "sessions": len({session.thread for _, session in said}),
        "quotes": [
            {
                "text": one_line(repeat.quote, 200),
                "at": repeat.at,
                "session": session.key,
                "branch": session.branch,
            }
            for repeat, session in said[:_QUOTES]
        ],
        "hook": hook and hook | {"message": one_line(text, 300)},
        "breaches": len(written.breaches) if searched and hook and "match" in hook else None,
    }


def _skill(source: Source, seen: list[Seen], sessions: dict[str, Session]) -> Json:
    """A trace does not record which of the user's own skills the host listed, so
    `offered` is unknown.
    """
    assert source.skill
    return {
        "name": source.skill.name,
        "path": str(source.path),
        "tokens": tokens(f"{source.skill.name}: {source.skill.description}"),
        "body_tokens": tokens(source.skill.body),
        "sessions": len(seen),
        "offered": None,
        "opened": len(
            {sessions[item.session].thread for item in seen if source.names & item.opened}
        ),
    }


def _library_skills(
    app: App, branches: Sequence[str], seen: list[Seen], sessions: dict[str, Session]
) -> Iterator[Json]:
    for state in app.library.entries(*branches):
        if state.live and "text" in state.live.parts:
            content = app.library.content(state, state.live.revision)
            offered = [item for item in seen if state.id in item.offered]
            yield {
                "name": state.name,
                "path": str(app.library.path(state)),
                "tokens": tokens(f"{state.name}: {content.description}"),
                "body_tokens": tokens(content.document().body),
                "sessions": len(offered),
                "offered": len(offered),
                "opened": len(
                    {sessions[item.session].thread for item in offered if state.name in item.opened}
                ),
            }
