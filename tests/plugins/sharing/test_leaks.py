"""Private things are planted wherever they could get in.

Then all that leaves by each route is searched.
"""

import subprocess

import pytest
from typer import Exit

from rematch_core.api import Ballot, Entry, Reply, TurnEnd, find_project
from rematch_plugins.sharing.folder import export
from rematch_plugins.sharing.lake.export import export_lake
from rematch_plugins.sharing.outbound import Outbound, Withheld
from rematch_plugins.sharing.profile import sync
from support.lakes import contents
from support.machines import bare_remote, lesson
from support.records import ran, typed
from support.reflection import PNPM, edit, on_endpoint, reflect
from support.sharing import Team, name_the_user, set_policy, stage

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
PROMPT = "zanzibar"


def objects_in(sandbox, remote):
    """Every git object, reachable or not, and every reference."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.run(
        command, cwd=remote, env=sandbox.env, capture_output=True, check=True
    ).stdout
    return objects.replace(b"\0", b"").decode(errors="replace") + sandbox.git(
        remote, "for-each-ref"
    )


def test_no_route_lets_a_secret_a_path_a_name_or_a_prompt_out(sandbox):
    name_the_user(sandbox)
    team = Team(sandbox, name="zyx-shop")
    profile = bare_remote(sandbox)
    team.git("config", "user.name", "Wumpa Frell")
    private = f"{TOKEN} {sandbox.home} Zyx {PROMPT}"
    key = sandbox.store_session(
        team.repo,
        [
            typed(private),
            *ran(f"echo {private}"),
            TurnEnd(provider=TOKEN, model=f"{sandbox.home}/a.gguf"),
        ],
    )
    planted = [
        lesson(TOKEN, "secret"),
        lesson("Zyx", "named"),
        lesson("Quorble", "surname"),
        lesson("Wumpa", "named-in-one-repository"),
        lesson("the tests", "ask-zyx"),
        lesson("the tests", "path", fork_path=f"{sandbox.home}/a"),
        Entry(
            "wide",
            {
                **lesson("the tests", "wide").files,
                "scripts/a.sh": f"echo {TOKEN}\n".encode("utf-16-le"),
            },
        ),
        lesson(
            "the lockfile", "clean", files={"notes.txt": private}, ext={"a": private}, other=private
        ),
    ]
    with sandbox.app() as app:
        said = app.sessions.record_request(private)._replace(
            session=key, record=[*app.traces.read(key)][1].id
        )
        for entry in planted:
            state = app.gate.stage(
                entry, find_project(str(team.repo)).branch, f"forge:{private}", [said], hold=True
            )
            if state.pending:
                app.gate.approve(state.id, state.current.hash)
        app.gate.change(state.id, "keep", "rematch", private)
        app.votes.cast(state.id, Ballot(key, key, "clean", 1, "zyx/tuned"), private)
        export(app, to=sandbox.folder / "stick", yes=True)
        export_lake(app, sandbox.folder / "lake")
        sync.join(app, str(profile), create=True, dry_run=False)
    with pytest.raises(Exit):
        team.ship(*(entry.name for entry in planted))
    stick = [path for path in (sandbox.folder / "stick").rglob("*") if path.is_file()]
    left = {
        "ship": objects_in(sandbox, team.remote),
        "profile": objects_in(sandbox, profile).replace("\\u0000", ""),
        "export": "".join(
            f"{p.parent.name}/{p.name}" + p.read_text().replace("\0", "") for p in stick
        ),
        "lake": str(contents(sandbox.folder / "lake")),
    }
    words = [
        TOKEN,
        sandbox.folder.name,
        "zyx",
        "quorble",
        "corp.example",
        "wumpa",
        PROMPT,
        key.partition("/")[2],
    ]
    assert [
        (route, word)
        for route, text in left.items()
        for word in words
        if word.lower() in text.lower()
    ] == []
    assert [route for route, text in left.items() if "mind the lockfile" in text] == [
        "ship",
        "profile",
        "export",
    ]
    assert '"name":"clean"' in left["lake"]


def test_the_folder_that_an_entry_was_learned_in_is_private_wherever_it_is(sandbox):
    key = sandbox.store_session("/disk2/clients/acme", [typed("no", id="said")])
    with sandbox.app() as app:
        said = app.sessions.record_request("x")._replace(session=key, record="said")
        state = app.gate.stage(lesson("/disk2/clients/acme/build"), "shared", "test", [said])
        with pytest.raises(Withheld, match="folder of this machine"):
            Outbound(app).entry(state)


def test_the_name_that_the_receiving_repository_knows_stays(sandbox):
    team = Team(sandbox)
    team.git("config", "user.name", "Wumpa Frell")
    stage(sandbox, None, body="Wumpa reviews it.\n")
    with pytest.raises(Exit):
        team.ship("use-pnpm")
    assert ("user-name" in sandbox.warnings.pop(), team.branches()) == (True, [])


def test_a_session_stays_if_its_folder_or_its_worktrees_repository_is_excluded_later(sandbox, shop):
    sandbox.git(shop, "worktree", "add", "-q", sandbox.folder / "tree")
    keys = [
        sandbox.store_session(folder, ran("pnpm i")) for folder in (shop, sandbox.folder / "tree")
    ]
    set_policy(sandbox, exclude=[str(shop)])
    with sandbox.app() as app:
        assert [Outbound(app).session(app.sessions.get(key)) for key in keys] == [None, None]


def test_calls_that_reached_a_folder_stay_once_it_is_excluded(sandbox, shop, model):
    clients = sandbox.folder / "clients"
    reflector = on_endpoint(sandbox, model)
    correction = "no, that is the wrong lockfile"
    reflector.corrections[correction] = {}
    reflector.edits.append(edit("add", PNPM))
    records = [
        typed("read the contract"),
        *ran("npm i left-pad"),
        *ran(f"grep {PROMPT} {clients}/contract.txt", output=f"{PROMPT} pays late"),
        Reply(text=f"It says that {PROMPT} pays late."),
        typed(correction),
        TurnEnd(provider="acme", model="acme-1"),
    ]
    sandbox.store_session(shop, records)
    with sandbox.app() as app:
        app.save_settings(app.settings | {"exclude": [str(clients)]})
    reflect(sandbox)
    with sandbox.app() as app:
        export_lake(app, sandbox.folder / "lake", traces=True)
    to_the_model = [reflector.classified, reflector.edited]
    for sent in map(str, (contents(sandbox.folder / "lake"), to_the_model)):
        assert "npm i left-pad" in sent
        assert PROMPT not in sent
