"""`rematch lint`, run as a user runs it."""

import json

import pytest

from rematch_core.api import Entry, Evidence, Input, find_project

DESCRIPTION = "When adding JavaScript packages here, use pnpm, never npm."


def findings(sandbox, path, cwd=None):
    return json.loads(sandbox.run("lint", path, "--json", cwd=cwd, status=1).stdout)["findings"]


@pytest.mark.parametrize("inside", ["", "SKILL.md", "entry.json"])
def test_a_clean_entry_passes_and_nothing_is_written(sandbox, inside):
    folder = sandbox.write_entry("use-pnpm", DESCRIPTION)
    assert sandbox.json("lint", folder / inside) == {"findings": []}
    assert list(sandbox.home.iterdir()) == []


def test_findings_name_their_rule_file_and_line(sandbox):
    folder = sandbox.write_entry("use-pnpm", DESCRIPTION, "\n- Run `git push -f`.\n")
    [finding] = findings(sandbox, folder)
    assert finding == {
        "rule": "destructive-git",
        "message": finding["message"],
        "file": "SKILL.md",
        "line": 6,
    }
    assert sandbox.run("lint", folder, status=1).stdout.splitlines() == [
        f"SKILL.md:6: [destructive-git] {finding['message']}",
        "use-pnpm: 1 finding.",
    ]


def test_a_hook_is_checked_by_its_mode(sandbox):
    hook = {"mode": "block", "match": {"command": "^npm i"}, "message": "Use pnpm."}
    assert sandbox.json("lint", sandbox.write_entry("good", hook=hook)) == {"findings": []}
    [finding] = findings(sandbox, sandbox.write_entry("bad", hook=hook | {"mode": "blok"}))
    assert (finding["rule"], "blok" in finding["message"]) == ("receipt", True)


def test_bad_input_is_named(sandbox):
    assert "is not a folder" in sandbox.run("lint", "missing", status=1).stderr
    [finding] = findings(sandbox, sandbox.write_entry("a", DESCRIPTION, files={"entry.json": "{"}))
    assert (finding["rule"], finding["file"]) == ("format", "entry.json")


def test_the_budget_is_that_of_the_current_branch(sandbox):
    repo = sandbox.repo("shop")
    other = sandbox.repo("blog")
    folder = sandbox.write_entry("long", DESCRIPTION, "Use pnpm. " * 500)
    evidence = Evidence(sandbox.store_session(repo, [Input(id="said", text="Use pnpm.")]), "said")
    with sandbox.app() as app:
        state = app.gate.stage(
            Entry.read(folder), find_project(str(repo)).branch, "create", [evidence]
        )
        stored = app.library.path(state)
    assert [finding["rule"] for finding in findings(sandbox, folder, repo)] == ["budget"]
    assert sandbox.json("lint", folder, cwd=other) == {"findings": []}
    assert sandbox.json("lint", stored, cwd=repo) == {"findings": []}
