"""What `forget` does about copies: in `damaged/`, the profile, shipped branches and exports."""

import shlex
import shutil

import pytest

from rematch_plugins.history.forget import forget
from support.machines import Machine, bare_remote, lesson
from support.sharing import Team, stage

WORDS = "zebras"


def forget_source(sandbox, state, capsys):
    capsys.readouterr()
    with sandbox.app() as app:
        forget(app, state.evidence[0].session, yes=True)
    return capsys.readouterr().out


def current_files(sandbox, remote):
    paths = sandbox.git(remote, "ls-tree", "-r", "--name-only", "HEAD").split()
    return "".join(sandbox.git(remote, "show", f"HEAD:{path}") for path in paths)


@pytest.fixture
def remote(sandbox):
    return bare_remote(sandbox)


@pytest.fixture
def here(sandbox, remote):
    machine = Machine(sandbox, "here")
    machine.root = sandbox.root
    machine.join(remote, create=True)
    return machine


def set_aside(sandbox, path, text):
    file = sandbox.root.path / "damaged" / "20260101-000000" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def test_what_a_repair_set_aside_is_erased(sandbox, shop, capsys):
    state = stage(sandbox, shop, said=f"remember: mind the {WORDS}")
    set_aside(sandbox, "journal.db", WORDS)
    set_aside(sandbox, f"library/shared/{state.name}/SKILL.md", WORDS)
    set_aside(sandbox, "library/shared/renamed/SKILL.md", f"- mind the {WORDS}")
    forget_source(sandbox, state, capsys)
    assert not (sandbox.root.path / "damaged").exists()


def test_the_only_copy_of_another_entry_stays_and_is_named(sandbox, shop, capsys):
    state = stage(sandbox, shop)
    database = set_aside(sandbox, "journal.db", WORDS)
    other = set_aside(sandbox, "library/shared/other/SKILL.md", "unrelated")
    forget_source(sandbox, state, capsys)
    assert not database.exists()
    assert other.exists()
    assert str(other.parent) in sandbox.warnings.pop()


def test_the_profile_loses_the_text_and_the_name_whoever_wrote_them(sandbox, remote, here, capsys):
    other = Machine(sandbox, "other")
    other.join(remote)
    doomed = here.stage(lesson(WORDS, WORDS))
    spared = here.stage(lesson("okapis", "okapis"))
    here.sync()
    other.sync()
    other.gate("move", doomed.id, "shop-0123abcd", "user", "moved")
    shutil.copytree(here.root.traces, other.root.traces, dirs_exist_ok=True)
    with other.app() as app:
        app.sessions.index(doomed.evidence[0].session)
        app.gate.amend(
            doomed.id, lesson(f"more {WORDS}", WORDS), doomed.evidence, actor="user", hold=True
        )
    other.sync()
    said = forget_source(sandbox, doomed, capsys)
    assert WORDS not in current_files(sandbox, remote)
    assert f"The git history of {remote} still holds {WORDS}" in said

    late = Machine(sandbox, "late")
    late.join(remote)
    for machine in (other, late, here):
        machine.sync()
        assert machine.get(doomed.id) is None
        assert machine.get(spared.id).name == "okapis"
    assert WORDS not in current_files(sandbox, remote)


def test_a_profile_out_of_reach_is_named_and_the_next_sync_erases(sandbox, remote, here, capsys):
    doomed = here.stage(lesson(WORDS, WORDS))
    here.sync()
    away = remote.rename(remote.with_name("away"))
    assert "Run `rematch profile sync`" in forget_source(sandbox, doomed, capsys)
    away.rename(remote)
    here.sync()
    assert WORDS not in current_files(sandbox, remote)


def test_shipped_branches_are_named_with_commands_that_delete_them(sandbox, capsys):
    team = Team(sandbox, {"CLAUDE.md": "Be brief.\n"})
    state = stage(sandbox, team.repo)
    team.ship(state.name)
    said = forget_source(sandbox, state, capsys)
    assert team.branches()
    for line in said.splitlines():
        if line.startswith("  Run: git"):
            team.git(*shlex.split(line)[2:])
    assert team.branches() == []
    assert "rematch/" not in team.git("branch", "--all")


def test_an_export_is_named(sandbox, capsys):
    state = stage(sandbox, None, transfer=True)
    sandbox.run("library", "export", "--to", sandbox.folder / "out", "--yes")
    assert f"exported to still holds {state.name}" in forget_source(sandbox, state, capsys)
