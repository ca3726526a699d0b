"""What installing does to Pi's and omp's folders."""

import os

import pytest

from rematch_core.testing.conformance import tree

HOSTS = pytest.mark.parametrize("name", ["pi", "omp"])
AGENT = (
    "---\nname: reviewer\ndescription: When a change is ready, review it.\n---\n"
    "You read diffs slowly.\n"
)


def keep_shared_skill(sandbox, name="brief"):
    folder = sandbox.write_entry(name, "When replying, be brief.")
    entry = sandbox.json("create", "--from", folder, "--branch", "shared")
    with sandbox.app() as app:
        app.gate.change(entry["id"], "keep", "rematch", "4 clean sessions")


def outside_root(sandbox):
    return tree([path for path in sandbox.home.iterdir() if path != sandbox.root.path])


def links(sandbox):
    return sorted(
        str(path.parent.relative_to(sandbox.home))
        for path in outside_root(sandbox)
        if path.suffix == ".js"
    )


@HOSTS
def test_a_relocated_linked_folder_with_the_users_files_is_left_as_it_was(sandbox, name):
    dotfiles = sandbox.home / "dot files"
    folder = sandbox.home / "my agent"
    for file in (
        "extensions/mine.ts",
        "skills/brief/SKILL.md",
        "agents/reviewer.md",
        "settings.json",
    ):
        (dotfiles / file).parent.mkdir(parents=True, exist_ok=True)
        (dotfiles / file).write_text("{ the user's own // and not valid")
    folder.symlink_to(dotfiles)
    sandbox.env["PI_CODING_AGENT_DIR"] = str(folder)
    before = outside_root(sandbox)
    assert str(folder / "extensions") in sandbox.run("install", name).stdout
    keep_shared_skill(sandbox)
    keep_shared_skill(sandbox, "terse")
    sandbox.create(
        sandbox.repo("shop"), "reviewer", kind="agent", files={"AGENT.md": AGENT}, approve=True
    )
    installed = outside_root(sandbox)
    assert before.items() <= installed.items()
    assert (dotfiles / "skills/terse/SKILL.md").exists()
    assert (dotfiles / "agents/rematch-reviewer.md").exists() == (name == "omp")
    sandbox.run("install", name)
    assert outside_root(sandbox) == installed
    sandbox.run("uninstall", name)
    assert outside_root(sandbox) == before


@HOSTS
def test_uninstall_finds_every_folder_without_the_variable_that_named_it(sandbox, name):
    sandbox.run("install", name)
    sandbox.env["PI_CODING_AGENT_DIR"] = "~/my agent"
    sandbox.run("install", name)
    del sandbox.env["PI_CODING_AGENT_DIR"]
    keep_shared_skill(sandbox)
    assert links(sandbox) == [f".{name}/agent/extensions", "my agent/extensions"]
    assert sum(path.name == "SKILL.md" for path in outside_root(sandbox)) == 2
    sandbox.run("uninstall", name)
    assert outside_root(sandbox) == {}


@pytest.mark.parametrize("order", [("pi", "omp"), ("omp", "pi")])
def test_two_hosts_in_one_folder_are_removed_in_either_order(sandbox, order):
    sandbox.env["PI_CODING_AGENT_DIR"] = str(folder := sandbox.home / "my agents")
    for name in ("pi", "omp"):
        sandbox.run("install", name)
    keep_shared_skill(sandbox)
    sandbox.run("uninstall", order[0])
    assert os.listdir(folder / "extensions") == [f"rematch-{order[1]}.js"]
    sandbox.run("uninstall", order[1])
    assert outside_root(sandbox) == {}


@HOSTS
@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [("extensions/rematch-{}.js", "not made by"), ("extensions", "not a folder")],
)
def test_a_file_in_the_way_stops_the_install_before_any_change(sandbox, name, obstacle, cause):
    path = sandbox.home / f".{name}/agent" / obstacle.format(name)
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    before = outside_root(sandbox)
    assert cause in " ".join(sandbox.run("install", name, status=1).stderr.split())
    assert outside_root(sandbox) == before
    assert not sandbox.root.harness(name).exists()


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        (
            {"OMP_PROFILE": "work", "PI_PROFILE": "home", "PI_CODING_AGENT_DIR": "~/x"},
            ".omp/profiles/work/agent",
        ),
        ({"PI_PROFILE": "home"}, ".omp/profiles/home/agent"),
        ({"OMP_PROFILE": "", "PI_PROFILE": "home"}, ".omp/agent"),
        ({"OMP_PROFILE": "default", "PI_CODING_AGENT_DIR": "~/x"}, "x"),
        ({"PI_CONFIG_DIR": "/my omp"}, "my omp/agent"),
    ],
)
def test_omp_is_installed_into_the_profile_in_force(sandbox, variables, folder):
    sandbox.env |= variables
    sandbox.run("install", "omp")
    assert links(sandbox) == [f"{folder}/extensions"]


def test_omps_other_profiles_are_named_and_a_bad_name_is_refused(sandbox):
    (sandbox.home / ".omp/profiles/work/agent").mkdir(parents=True)
    assert "Not installed in the profiles work" in sandbox.run("install", "omp").stdout
    sandbox.env["OMP_PROFILE"] = "../out"
    assert "OMP_PROFILE" in sandbox.run("install", "omp", status=1).stderr
    assert links(sandbox) == [".omp/agent/extensions"]
