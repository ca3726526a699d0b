"""`rematch check`. It opens no database and writes nothing, so that it suits pre-commit and CI."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from typer import Exit, Option

from rematch_core.api import (
    SHARED,
    App,
    BadPattern,
    Json,
    MatcherSpec,
    RematchError,
    Snapshot,
    find_project,
    one_line,
    plain,
    plural,
    redact,
    repository_has,
    say,
    say_json,
    validate,
    visible,
)
from rematch_plugins.kit.options import AsJson
from rematch_plugins.sharing.check.breaches import Breach, Mistake, find_breaches, is_about_files
from rematch_plugins.sharing.check.changes import Repository
from rematch_plugins.sharing.team.checkout import Checkout
from rematch_plugins.sharing.team.rules import FOLDER, Rules, describe_lost_patterns


class _Candidate(NamedTuple):
    name: str
    text: str
    when: Json
    mistake: Json
    #: Its folder in the repository, if it is the team's.
    folder: str = ""


def check(
    app: App,
    staged: Annotated[bool, Option("--staged", help="Only what is staged for commit.")] = False,
    base: Annotated[
        str | None, Option(metavar="REF", help="All that was added since branching from REF.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Every line of every file, old ones too.")
    ] = False,
    team: Annotated[
        bool, Option("--team", help="Only the repository's rules, and none of your library's.")
    ] = False,
    skip: Annotated[list[str] | None, Option(metavar="NAME", help="Leave this rule out.")] = None,
    as_json: AsJson = False,
) -> None:
    """Try this repository's rules about paths and content on added lines.

    By default those are the lines that are not committed yet. It exits with 1 if one breaks a rule.
    """
    if staged + (base is not None) + everything > 1:
        raise RematchError("Give only one of --staged, --base and --all.")
    repository = Repository()
    rules = Rules(Checkout(repository.top))
    candidates = list(_of_team(rules))
    if not team:
        candidates += _of_library(app, repository, {one.name for one in candidates})
    problems = dict(rules.problems)
    mistakes = []
    for one in candidates:
        applies = all(repository_has(repository.top, glob) for glob in one.when.get("repo_has", ()))
        if applies and is_about_files(one.mistake) and one.name not in (skip or ()):
            try:
                mistakes.append(Mistake(one.name, one.text, one.mistake))
            except BadPattern as error:
                problems[one.folder] = str(error)
    if everything:
        breaches = find_breaches(mistakes, repository.everything())
        touched = list(problems)
    else:
        starts = repository.heads() if base is None else [repository.fork_point(base)]
        sides = [repository.since(start, staged=staged) for start in starts]
        # What a merge brings in was there before, on its other side.
        found = [find_breaches(mistakes, changes) for changes in sides]
        breaches = sorted(set(found[0]).intersection(*found[1:]))
        touched = [change.path for change in sides[0]]
    for folder, problem in problems.items():
        app.warn(one_line(f"{folder} was not checked. {problem}", 300))
    for name, predicates in rules.lost_patterns.items():
        if is_about_files(predicates.get("mistake", {})):
            app.warn(describe_lost_patterns(name))
    if as_json:
        say_json([breach._replace(text=redact(breach.text))._asdict() for breach in breaches])
    else:
        _report(breaches, len({mistake.rule for mistake in mistakes}))
    # A rule that cannot be read stops the change that breaks it, and nobody else's.
    spoils_a_rule = any(f"{path}/".startswith(f"{one}/") for path in touched for one in problems)
    if breaches or spoils_a_rule:
        raise Exit(1)


def _of_team(rules: Rules) -> Iterator[_Candidate]:
    for rule in sorted(rules.standing.values(), key=lambda rule: rule.is_hook):
        when = rule.predicates.get("when", {})
        hook = rule.predicates.get("hook", {})
        if not rule.is_hook:
            mistake = rule.predicates.get("mistake", {})
            yield _Candidate(rule.name, rule.text, when, mistake, rule.folder)
        elif hook.get("mode") == "block":
            try:
                match = plain(validate(MatcherSpec, hook.get("match"), "hook.match"))
            except RematchError as error:
                rules.problems[rule.folder] = str(error)
                continue
            name = rule.enforces if rule.enforces in rules.standing else rule.name
            yield _Candidate(name, str(hook.get("message") or name), when, match, rule.folder)


def _of_library(app: App, repository: Repository, taken: set[str]) -> Iterator[_Candidate]:
    """The live entries. Where the team has one of the same name, the team's is the one to meet."""
    if not app.root.snapshot.exists():
        return
    snapshot = Snapshot.read(app.root)
    branches = (*snapshot.names.resolve(find_project(str(repository.top))).branches, SHARED)
    entries = [entry for entry in snapshot.entries if entry.branch in branches]
    names = {key: entry.name for entry in entries for key in (entry.id, entry.name)}
    for entry in sorted(entries, key=lambda entry: bool(entry.hook)):
        name = names.get(entry.enforces, entry.name)
        if name in taken:
            continue
        if not entry.hook:
            yield _Candidate(name, entry.description, entry.when, entry.mistake)
        elif entry.hook["mode"] == "block":
            settings = entry.hook["settings"]
            yield _Candidate(name, settings["message"], entry.when, settings["match"])


def _report(breaches: list[Breach], rules: int) -> None:
    for file, line, rule, message, text in breaches:
        say(visible(f"{file}:{line}: [{rule}] {one_line(message, 400)}"))
        if text:
            say(f"    {visible(one_line(redact(text), 120))}")
    if breaches:
        say(
            f"{plural(len(breaches), 'finding')}. To let a line through, "
            f"put `rematch: allow {breaches[0].rule}` in a comment on it."
        )
    elif rules:
        say(f"Nothing breaks the {plural(rules, 'rule')} on paths and content.")
    else:
        say(f"There is no rule on paths or content to check. A team's are kept in {FOLDER}/.")
