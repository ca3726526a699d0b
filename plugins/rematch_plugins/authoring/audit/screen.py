"""The audit's answer, as text."""

from collections.abc import Callable, Iterator

from rematch_core.api import Json, one_line, plural
from rematch_plugins.authoring.audit.rows import short_path
from rematch_plugins.kit.terminal import day

_SHOWN = 8
_EXAMPLES = 2
#: A skill of this many tokens is over 8 KB.
_LARGE_SKILL = 2048


def describe(answer: Json) -> Iterator[str]:
    files = plural(len(answer["files"]), "instruction file")
    skills = plural(len(answer["skills"]), "skill")
    sessions = plural(answer["sessions"], "stored session")
    lessons = plural(answer["lessons"], "lesson")
    yield f"Read {files} and {skills} against {sessions} and {lessons}."
    yield from _limits(answer)
    said = [rule for rule in answer["rules"] if rule["repeated"]]
    others = [rule for rule in answer["rules"] if not rule["repeated"]]
    broken = [rule for rule in others if rule["breaches"]]
    unbroken = [rule for rule in others if not rule["breaches"]]
    for title, lines in (
        ("Written down, and you still had to say it", _rows(said, _rule)),
        ("Written down, and broken", _rows(broken, _rule)),
        ("You have since said otherwise", _rows(answer["contradicted"], _contradicted)),
        ("Commands that keep failing", _rows(answer["failing"], _failing)),
        ("Said, and not written down", _rows(answer["missing"], _missing)),
        ("Other rules that a hook could enforce", _rows(unbroken, _rule)),
        ("Skills that were never opened", _unopened(answer)),
        ("Cost in tokens, estimated", _costs(answer)),
    ):
        if indented := [f"  {line}" for line in lines]:
            yield from ("", title, *indented)


def _limits(answer: Json) -> Iterator[str]:
    unsearched = [short_path(file["path"]) for file in answer["files"] if not file["sessions"]]
    if not answer["stored_sessions"]:
        yield "Run `rematch learn` to see which rules you repeat and which skills are opened."
    elif unsearched or not answer["sessions"]:
        where = f"where {unsearched[0]} applies" if unsearched else "here"
        yield f"No stored session ran {where}. Add `--branch shared` to read against all history."
    elif not answer["lessons"]:
        yield "`rematch learn` finds the lessons in them."
    if not answer["model"]:
        yield "No model read them, so only what is sure from their words is shown."


def _rows(rows: list[Json], lines: Callable[[Json], Iterator[str]]) -> Iterator[str]:
    for row in rows[:_SHOWN]:
        first, *evidence = lines(row)
        yield first
        yield from (f"    {line}" for line in (*evidence, f"$ {row['command']}"))
    yield from _more(rows)


def _rule(row: Json) -> Iterator[str]:
    yield _place(row)
    since = f"since it was written on {day(row['changed_at'])}"
    if row["repeated"]:
        yield f"Said in {plural(row['sessions'], 'session')} {since}:"
        yield from _quotes(row)
    if row["breaches"]:
        yield f"Broken {plural(row['breaches'], 'time')} {since}:"
        for call in row["calls"][:_EXAMPLES]:
            yield f"{day(call['at'])}  {one_line(call['call'], 100)}"
    elif row["breaches"] == 0:
        yield f"No stored call has broken it {since}."


def _contradicted(row: Json) -> Iterator[str]:
    yield _place(row)
    yield f"Written on {day(row['changed_at'])}. Later: {one_line(row['gist'], 200)}"
    yield from _quotes(row)


def _failing(row: Json) -> Iterator[str]:
    yield _place(row)
    often = f"{plural(row['failures'], 'time')} in {plural(row['sessions'], 'session')}"
    yield f"`{row['fails']}` failed the last {often}:"
    yield f"{day(row['calls'][0]['at'])}  {one_line(row['calls'][0]['error'], 100)}"


def _missing(row: Json) -> Iterator[str]:
    yield one_line(row["gist"], 200)
    yield f"Said in {plural(row['sessions'], 'session')}:"
    yield from _quotes(row)


def _place(row: Json) -> str:
    return f"{short_path(row['path'])}:{row['line']}  {one_line(row['text'], 100)}"


def _quotes(row: Json) -> Iterator[str]:
    for quote in row["quotes"][:_EXAMPLES]:
        yield f'{day(quote["at"])}  "{one_line(quote["text"], 100)}"'


def _is_idle(skill: Json) -> bool:
    """A rule of one line is whole in the list, so there is nothing to open."""
    return bool(skill["body_tokens"] and skill["sessions"] and not skill["opened"])


def _unopened(answer: Json) -> Iterator[str]:
    skills = list(filter(_is_idle, answer["skills"]))
    for skill in skills[:_SHOWN]:
        sessions = plural(skill["sessions"], "session")
        seen = f"offered in {sessions}" if skill["offered"] else f"not opened in {sessions}"
        yield f"{skill['name']}: {seen}; listing it costs {plural(skill['tokens'], 'token')}"
    yield from _more(skills)
    if any(skill["offered"] is None for skill in skills):
        yield (
            "History does not show which of your own skills a host listed, "
            "so some may be newer than these sessions."
        )


def _costs(answer: Json) -> Iterator[str]:
    for file in answer["files"][:_SHOWN]:
        where = f"for work in {file['only_for']}" if file["only_for"] else "in every session"
        yield f"{file['tokens']:>7,}  {short_path(file['path'])}, {where}"
    yield from _more(answer["files"])
    if skills := answer["skills"]:
        idle = sum(skill["tokens"] for skill in skills if _is_idle(skill))
        listed = (
            f"{sum(skill['tokens'] for skill in skills):>7,}  the list of "
            f"{plural(len(skills), 'skill')}"
        )
        yield listed + (f", {idle:,} of it for those never opened" if idle else "")
    large = sorted(
        (s for s in skills if s["body_tokens"] > _LARGE_SKILL),
        key=lambda skill: -skill["body_tokens"],
    )
    for skill in large[:3]:
        yield (
            f"{skill['body_tokens']:>7,}  {skill['name']}, each time it is opened; "
            "`rematch split` can cut that"
        )


def _more(items: list[Json]) -> Iterator[str]:
    if len(items) > _SHOWN:
        yield f"… and {len(items) - _SHOWN} more in --json."
