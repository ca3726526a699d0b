"""The audit's answer, as data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from rematch_core.api import SHARED, App, Json, Session, one_line, redact
from rematch_plugins.audit.hooks import hook_for
from rematch_plugins.audit.rules import Rule, rules_in
from rematch_plugins.audit.searching import Seen, search
from rematch_plugins.audit.sources import Source
from rematch_plugins.kit.pool import mapper

_BATCHES = 16
_QUOTES = 5


def tokens(text: str) -> int:
    """An estimate: four characters of ASCII, or one of any other script."""
    plain = len(text.encode("ascii", errors="ignore"))
    return (plain + 3) // 4 + len(text) - plain


def examine(app: App, sources: Sequence[Source], library_branches: Sequence[str]) -> Json:
    """The skills that rematch itself offers in `library_branches` are counted too."""
    scopes = [source.branches for source in sources] + [(branch,) for branch in library_branches if branch != SHARED]
    sessions = {s.key: s for s in app.sessions.recent() if any(not scope or s.branch in scope for scope in scopes)}
    placed = [(source, rule) for source in sources for rule in rules_in(source.text, lists_too=not source.skill)]
    # A skill's rules hold only while it is in use, which a hook cannot tell.
    hooks = {n: hook for n, (source, rule) in enumerate(placed) if not source.skill and (hook := hook_for(rule.text))}
    seen = _search(app, [rule for _, rule in placed], hooks, list(sessions.values()))
    within = {
        branches: [item for item in seen if not branches or sessions[item.session].branch in branches]
        for branches in {source.branches for source in sources}
    }
    rules = list(_rules(placed, hooks, within, sessions))
    rules.sort(key=lambda rule: (-rule["sessions"], -rule["repeated"], -(rule["breaches"] or 0)))
    skills = [_skill(source, within[source.branches], sessions) for source in sources if source.skill]
    skills += _library_skills(app, library_branches, seen, sessions) if library_branches else ()
    files = [
        {"path": str(source.path), "tokens": tokens(source.text), "sessions": len(within[source.branches])}
        for source in sources
        if not source.skill
    ]
    return {
        "sessions": len(sessions),
        "rules_read": len(placed),
        "rules": rules,
        "skills": sorted(skills, key=lambda skill: (bool(skill["opened"]), -skill["tokens"])),
        "files": sorted(files, key=lambda file: -file["tokens"]),
    }


def _search(app: App, rules: list[Rule], hooks: dict[int, Json], sessions: list[Session]) -> list[Seen]:
    matches = {number: hook["match"] for number, hook in hooks.items() if "match" in hook}
    keys, size = [session.key for session in sessions], sum(session.size for session in sessions)
    batches = [keys[start::_BATCHES] for start in range(min(_BATCHES, len(keys)))]
    with mapper(len(batches), size) as each:
        found = each(partial(search, app.traces, rules, matches, app.chosen("flagger").target), batches)
        return [item for batch in found for item in batch]


def _rules(
    placed: list[tuple[Source, Rule]],
    hooks: dict[int, Json],
    within: dict[tuple[str, ...], list[Seen]],
    sessions: dict[str, Session],
) -> Iterator[Json]:
    # By record, since a fork repeats its parent's.
    quotes: defaultdict[int, dict[str, Json]] = defaultdict(dict)
    breaches: defaultdict[int, set[str]] = defaultdict(set)
    for branches, seen in within.items():
        for item in seen:
            for repeat in item.repeats:
                source = placed[repeat.rule][0]
                if source.branches == branches and (not source.skill or _names(source) & item.opened):
                    quote = {"text": one_line(repeat.quote, 200), "at": repeat.at, "session": item.session}
                    quotes[repeat.rule][repeat.record] = quote | {"branch": sessions[item.session].branch}
            for number, calls in item.breaches.items():
                breaches[number].update(calls if placed[number][0].branches == branches else ())
    for number in sorted({*quotes, *hooks}):
        (source, rule), hook = placed[number], hooks.get(number)
        said = sorted(quotes[number].values(), key=lambda quote: -quote["at"])
        yield {
            "text": redact(rule.text),
            "path": str(source.path),
            "line": rule.line,
            "tokens": tokens(rule.text),
            "repeated": len(said),
            "sessions": len({sessions[quote["session"]].thread for quote in said}),
            "quotes": said[:_QUOTES],
            "hook": hook,
            "breaches": len(breaches[number]) if hook and "match" in hook else None,
        }


def _names(source: Source) -> set[str]:
    return {source.path.parent.name, source.skill.name} if source.skill else set()


def _skill(source: Source, seen: list[Seen], sessions: dict[str, Session]) -> Json:
    """A trace does not record which of the user's own skills the host listed, so `offered` is unknown."""
    assert source.skill
    names = _names(source)
    return {
        "name": source.skill.name,
        "path": str(source.path),
        "tokens": tokens(f"{source.skill.name}: {source.skill.description}"),
        "body_tokens": tokens(source.skill.body),
        "sessions": len(seen),
        "offered": None,
        "opened": len({sessions[item.session].thread for item in seen if names & item.opened}),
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
                "opened": len({sessions[item.session].thread for item in offered if state.name in item.opened}),
            }
