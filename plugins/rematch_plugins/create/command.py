from pathlib import Path
from typing import Annotated

from typer import Option

from rematch_core.api import ACTIVE, AGENT, SHARED, SKILL, App, Entry, Refused, RematchError, say, say_json, slug
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.kit.wording import describe_standing, entry_json


def create(
    app: App,
    source: Annotated[Path, Option("--from", metavar="DIR", help="The entry's folder.")],
    branch: BranchName = None,
    hold: Annotated[bool, Option("--hold", help="Keep it despite lint findings, for you to fix or waive.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stage an entry that you wrote, in this folder's branch. One of the same name there is amended."""
    read = Entry.read(source.parent if source.name == SKILL and source.is_file() else source)
    named = read.document(SKILL if SKILL in read.files else AGENT).text_field("name")
    entry = Entry(slug(named) or slug(read.name) or "entry", read.files, read.links)
    where = SHARED if branch is None and _is_about_the_user(entry) else resolve_branch(app, branch)
    app.gate.refresh()
    state = next((s for s in app.library.entries(where) if s.name == entry.name and s.standing in ACTIVE), None)
    if state is None or state.current.hash != entry.revision:
        evidence = app.sessions.record_request(f"create --from {source.name}", where)
        try:
            if state:
                state = app.gate.amend(state.id, entry, [evidence], actor="user", hold=hold)
            else:
                state = app.gate.stage(entry, where, "create", [evidence], hold=hold)
        except Refused as error:
            app.sessions.erase(evidence.session)
            waivable = all(finding.waivable for finding in error.findings)
            advice = " To waive the findings, pass --hold and then approve it." if waivable else ""
            raise RematchError(f"{error}\nNothing was stored.{advice}") from None
    say_json(entry_json(app, state)) if as_json else say(describe_standing(state))


def _is_about_the_user(entry: Entry) -> bool:
    try:
        return entry.spec.transfer
    except RematchError:
        return False  # the gate says what is wrong with it
