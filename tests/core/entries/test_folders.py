"""Accidents in the library's folders change no entry."""

import shutil
from pathlib import Path

import pytest

from rematch_core.api import check_state, repair
from support.machines import Machine, bare_remote, lesson

FILES = {"units/more.md": "More about it.\n"}


@pytest.fixture
def machine(sandbox):
    return Machine(sandbox, "laptop")


def staged(machine):
    state = machine.stage(lesson("the generator", files=FILES))
    return state, machine.root.library / state.branch / state.name


def cut_short(path, size):
    path.write_bytes(path.read_bytes()[:size])


def replace_by_a_file(folder):
    shutil.rmtree(folder)
    folder.write_text("")


ACCIDENTS = {
    "no library": lambda folder: shutil.rmtree(folder.parent.parent),
    "no branch": lambda folder: shutil.rmtree(folder.parent),
    "no folder": shutil.rmtree,
    "renamed": lambda folder: folder.rename(folder.with_name("other")),
    "a file": replace_by_a_file,
    "empty": lambda folder: (shutil.rmtree(folder), folder.mkdir()),
    "no skill": lambda folder: (folder / "SKILL.md").unlink(),
    "no spec": lambda folder: (folder / "entry.json").unlink(),
    "empty skill": lambda folder: cut_short(folder / "SKILL.md", 0),
    "half a skill": lambda folder: cut_short(folder / "SKILL.md", 40),
    "half a header": lambda folder: cut_short(folder / "SKILL.md", 15),
    "half a spec": lambda folder: cut_short(folder / "entry.json", 9),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_an_accident_changes_nothing(sandbox, machine, accident):
    state, folder = staged(machine)
    ACCIDENTS[accident](folder)
    machine.gate("refresh")
    assert machine.get(state.id) == state
    assert "doctor --repair" in sandbox.warnings.pop()


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_doctor_names_an_accident_and_a_repair_ends_it(sandbox, machine, accident):
    state, folder = staged(machine)
    ACCIDENTS[accident](folder)
    with machine.app() as app:
        assert any(f"{folder} is" in check.text for check in check_state(app))
    with machine.app() as app:
        repair(app)
        assert app.library.edit_on_disk(state).revision == state.current.hash
    sandbox.warnings.clear()


def test_an_unreadable_folder_changes_nothing(sandbox, machine, monkeypatch):
    state, folder = staged(machine)
    (folder / "SKILL.md").touch()
    read = Path.read_bytes

    def refuse(path):
        if folder in path.parents:
            raise PermissionError(13, "Permission denied")
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", refuse)
    machine.gate("refresh")
    assert machine.get(state.id) == state
    assert "Permission denied" in sandbox.warnings.pop()


def test_a_library_that_is_moved_away_and_back_loses_nothing_on_any_machine(sandbox, machine):
    remote = bare_remote(sandbox)
    desktop = Machine(sandbox, "desktop")
    machine.join(remote, create=True)
    desktop.join(remote)
    state, _ = staged(machine)
    machine.sync()
    away = machine.root.library.rename(sandbox.folder / "away")
    machine.sync()
    desktop.sync()
    away.rename(machine.root.library)
    machine.sync()
    assert [each.get(state.id).status for each in (machine, desktop)] == [
        "provisional",
        "provisional",
    ]
    assert len(sandbox.warnings) == 1
    sandbox.warnings.clear()


@pytest.mark.parametrize(
    "name",
    [
        *(
            "SKILL.md.bak",
            "#SKILL.md#",
            "SKILL copy.md",
            "SKILL-DESKTOP-1.md",
            "notes.txt",
            ".vscode/settings.json",
        ),
        *("units/more.md.orig", "units/more (1).md", "units/more - Copy.md", "units/.#more.md"),
        *(
            "units/more.sync-conflict-20270101-1.md",
            "units/more (laptop's conflicted copy 2027-01-01).md",
        ),
        *("scripts/run.sh.bak", "scripts/.gitkeep", "scripts/.run.sh.swx", "scripts/THUMBS.DB"),
    ],
)
def test_a_stray_file_is_neither_read_nor_removed(machine, name):
    state, folder = staged(machine)
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(b"\xff" * 2_100_000)
    machine.gate("refresh")
    assert machine.get(state.id) == state
    machine.amend(state.id, lesson("the linter"))
    assert (folder / name).exists()


def test_deleting_an_optional_file_is_an_edit(machine):
    state, folder = staged(machine)
    (folder / "units/more.md").unlink()
    machine.gate("refresh")
    assert machine.get(state.id).live.revision == lesson("the generator").revision
