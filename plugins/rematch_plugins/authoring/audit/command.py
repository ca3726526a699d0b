"""The audit's answer, as text."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument

from rematch_core.api import SHARED, App, Json, RematchError, one_line, plural, say, say_json
from rematch_plugins.authoring.audit.findings import examine
from rematch_plugins.authoring.audit.sources import find_sources
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.kit.terminal import day

_SHOWN = 8
_QUOTES = 2
#: A skill of this many tokens is over 8 KB.
_LARGE_SKILL = 2048


def describe(answer: Json) -> Iterator[str]:
    read = (
        f"{plural(len(answer['files']), 'instruction file')} and "
        f"{plural(len(answer['skills']), 'skill')}"
    )
    yield f"Read {read} against {plural(answer['sessions'], 'stored session')}."
    unsearched = [_short(file["path"]) for file in answer["files"] if not file["sessions"]]
    if not answer["stored_sessions"]:
        yield (
            "Run `rematch import --history` to see which rules you repeat and which "
            "skills are opened."
        )
    elif unsearched or not answer["sessions"]:
        where = f"where {unsearched[0]} applies" if unsearched else "here"
        yield f"No stored session ran {where}. Add `--branch shared` to read against all history."
    for title, lines in (
        ("Written down, and you still had to say it", _repeated(answer)),
        ("Rules that a hook could enforce", _enforceable(answer)),
        ("Skills that were never opened", _unopened(answer)),
        ("Cost in tokens, estimated", _costs(answer)),
    ):
        if indented := [f"  {line}" for line in lines]:
            yield from ("", title, *indented)


def _repeated(answer: Json) -> Iterator[str]:
    rules = [rule for rule in answer["rules"] if rule["repeated"]]
    for rule in rules[:_SHOWN]:
        yield _rule(rule)
        yield f"    {plural(rule['repeated'], 'time')} in {plural(rule['sessions'], 'session')}:"
        for quote in rule["quotes"][:_QUOTES]:
            yield (
                f"    {day(quote['at'])} {quote['branch'].rpartition('-')[0]}: "
                f'"{one_line(quote["text"], 100)}"'
            )
        if rule["changed_at"] and rule["quotes"][0]["at"] < rule["changed_at"]:
            yield f"    Not since this line was last changed, on {day(rule['changed_at'])}."
    searched = sum(file["rules"] for file in answer["files"] if file["sessions"])
    if searched and not rules:
        yield f"None of {plural(searched, 'rule')}, going by their words."
    yield from _more(rules)


def _enforceable(answer: Json) -> Iterator[str]:
    rules = sorted(
        (rule for rule in answer["rules"] if rule["hook"]),
        key=lambda rule: -(rule["breaches"] or 0),
    )
    for rule in rules[:_SHOWN]:
        yield _rule(rule)
        if rule["hook"]["mode"] == "require":
            yield "    A `require` hook would remind the agent at the end of a turn."
        elif rule["breaches"] is not None:
            yield f"    A `block` hook would have denied {plural(rule['breaches'], 'call')}."
    yield from _more(rules)
    if rules:
        yield (
            "--json gives each hook's settings, for an entry that you stage with "
            "`rematch create --from`."
        )


def _unopened(answer: Json) -> Iterator[str]:
    skills = [skill for skill in answer["skills"] if skill["sessions"] and not skill["opened"]]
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
        rules = plural(file["rules"], "rule")
        yield (
            f"{file['tokens']:>7,}  {_short(file['path'])}, {rules}, in every session that loads it"
        )
    yield from _more(answer["files"])
    if skills := answer["skills"]:
        idle = sum(skill["tokens"] for skill in skills if skill["sessions"] and not skill["opened"])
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


def _rule(rule: Json) -> str:
    return (
        f"{_short(rule['path'])}:{rule['line']}  {one_line(rule['text'], 100)} "
        f"({plural(rule['tokens'], 'token')})"
    )


def _more(items: list[Json]) -> Iterator[str]:
    if len(items) > _SHOWN:
        yield f"… and {len(items) - _SHOWN} more in --json."


def _short(path: str) -> str:
    for folder, mark in ((Path.cwd(), ""), (Path.home(), "~/")):
        if Path(path).is_relative_to(folder):
            return mark + Path(path).relative_to(folder).as_posix()
    return path


def audit(
    app: App,
    paths: Annotated[
        list[Path] | None, Argument(metavar="[PATH]...", help="Instruction files or skills.")
    ] = None,
    branch: BranchName = None,
    as_json: AsJson = False,
) -> None:
    """Read your AGENTS.md, CLAUDE.md and skills against stored history. Nothing is changed.

    By default it reads this repository's files and your user-level ones.
    --branch chooses whose sessions count, and `--branch shared` counts all.
    """
    chosen = branch and resolve_branch(app, branch)
    sources = find_sources(app, paths or (), chosen)
    if paths:
        branches = []
    else:
        branches = [SHARED, *([chosen] if chosen else app.projects.find(os.getcwd()).branches)]
    answer = examine(app, sources, branches)
    if as_json:
        say_json(answer)
    elif answer["files"] or answer["skills"]:
        say("\n".join(describe(answer)))
    else:
        raise RematchError(
            "Found no AGENTS.md, CLAUDE.md or skill. Run this in a repository, or give their paths."
        )
