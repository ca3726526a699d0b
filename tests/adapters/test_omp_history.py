"""What only omp's history has: the title slot, subagents' files and profiles."""

import json
import shutil

import pytest

from rematch_core.api import Input, ToolCall
from support.pi_family import recorded, traces

SESSION = recorded("omp")[0]
CHILD = SESSION.with_suffix("") / "Child.jsonl"
PLACES = {
    "default": ".omp/agent",
    "default in XDG": "data/omp",
    "moved": "my agent",
    "work": ".omp/profiles/work/agent",
    "work in XDG": "data/omp/profiles/work",
    "home": ".omp/profiles/home/agent",
}


def place(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def plant(sandbox, folder, label):
    """A session whose first prompt is `label`."""
    text = SESSION.read_text().replace(SESSION.stem.partition("_")[2], label.replace(" ", "-"))
    place(sandbox.home / folder / "sessions/shop/s.jsonl", text.replace("add left-pad", label))


def found(sandbox, *options):
    sandbox.run("import", "--history", *options)
    return {
        next(record.text for record in records if isinstance(record, Input))
        for records in traces(sandbox)
    }


def subagent_calls(sandbox):
    [records] = traces(sandbox)
    return [
        (r.agent, r.command) for r in records if isinstance(r, ToolCall) and r.agent and r.command
    ]


def test_renaming_a_session_rereads_nothing_and_loses_nothing(sandbox):
    title, *lines = SESSION.read_text().splitlines(keepends=True)
    cut = next(number for number, line in enumerate(lines) if "wait for it" in line)
    (path := sandbox.home / "s.jsonl").write_text("".join([title, *lines[:cut]]))
    assert sandbox.json("import", "--history", path)["prompts"] == 2
    renamed = title.replace('"title":""', '"title":"Shop"').replace("    ", "", 1)
    assert len(renamed) == len(title)
    path.write_text("".join([renamed, *lines]))
    assert sandbox.json("import", "--history", path)["prompts"] == 3
    [part] = sandbox.root.traces.rglob("*.jsonl")
    assert part.read_text().count("no, use pnpm here") == 1


def test_nested_subagents_join_the_main_session_and_add_no_prompt(sandbox):
    bucket = sandbox.home / ".omp/agent/sessions/shop"
    place(bucket / SESSION.name, SESSION.read_text())
    place(bucket / SESSION.stem / "Child.jsonl", CHILD.read_text())
    # Even if its prompt were attributed to the user, it would not be the user's.
    deeper = (
        CHILD.read_text()
        .replace("call_", "deep_")
        .replace('"attribution":"agent"', '"attribution":"user"')
    )
    place(bucket / SESSION.stem / "Child" / "Child.Helper.jsonl", deeper)
    counts = sandbox.json("import", "--history")
    assert (counts["sessions"], counts["prompts"]) == (1, 5)
    assert sorted(subagent_calls(sandbox)) == [("Child", "ls"), ("Child.Helper", "ls")]


@pytest.mark.parametrize("child", ["renamed/Child.jsonl", "somewhere/else/Child.jsonl"])
def test_a_subagents_file_finds_its_session_after_a_move(sandbox, child):
    place(sandbox.home / "in/renamed.jsonl", SESSION.read_text())
    place(sandbox.home / "in" / child, CHILD.read_text())
    sandbox.run("import", "--history", sandbox.home / "in")
    assert subagent_calls(sandbox) == [("Child", "ls")]


@pytest.fixture
def profiles(sandbox):
    sandbox.env |= {
        "XDG_DATA_HOME": str(sandbox.home / "data"),
        "PI_CODING_AGENT_DIR": str(sandbox.home / "my agent"),
    }
    for label, folder in PLACES.items():
        plant(sandbox, folder, label)
    return sandbox


@pytest.mark.parametrize("variables", [{}, {"OMP_PROFILE": "work"}, {"PI_PROFILE": "home"}])
def test_every_profile_is_read_whichever_is_in_force(profiles, variables):
    profiles.env |= variables
    assert found(profiles) == set(PLACES)


def test_profiles_skipped_by_option_and_by_policy_add_up(profiles):
    profiles.run("config", "set", "skip_profiles", json.dumps(["work"]))
    assert found(profiles, "--skip-profile", "home") == {"default", "default in XDG", "moved"}


def test_the_default_profile_can_be_skipped(profiles):
    shutil.rmtree(profiles.home / "my agent")
    assert found(profiles, "--skip-profile", "default") == {"work", "work in XDG", "home"}


def test_a_skipped_profile_stays_out_when_omp_has_pointed_the_shared_variable_at_it(profiles):
    profiles.env |= {
        "OMP_PROFILE": "work",
        "PI_CODING_AGENT_DIR": str(profiles.home / PLACES["work"]),
    }
    assert found(profiles, "--skip-profile", "work") == {"default", "default in XDG", "home"}


@pytest.mark.parametrize("value", ["my omp", "/my omp"])
def test_the_root_moves_under_the_home_folder(sandbox, value):
    sandbox.env["PI_CONFIG_DIR"] = value
    for label, folder in {
        "a": "my omp/agent",
        "b": "my omp/profiles/work/agent",
        "unused": ".omp/agent",
    }.items():
        plant(sandbox, folder, label)
    assert found(sandbox) == {"a", "b"}
