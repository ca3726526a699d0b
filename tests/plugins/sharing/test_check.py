"""`rematch check` on real repositories, and under real pre-commit."""

import json
import subprocess
import sys
from contextlib import chdir, suppress

import pytest
import yaml
from typer import Exit

from rematch_core.api import RematchError
from rematch_plugins.sharing.check.command import check
from support.places import PROJECT
from support.sharing import Team, plant_hostile_rules, rule_files, stage

LOG = "console.log(1)\n"
MISTAKE = {"tool": "edit|write", "path": r"^src/.*\.ts$", "content": r"console\.log\("}
NO_LOG = rule_files("no-log", "When logging, use the logger.", mistake=MISTAKE)


@pytest.fixture
def team(sandbox):
    return Team(sandbox, NO_LOG | {"src/old.ts": f"start()\n{LOG}end()\n"})


@pytest.fixture
def found(sandbox, team, capsys):
    """Writes and stages files, then gives each finding as `file:line`."""

    def found(files=None, *, add=True, folder=".", **options):
        for path, text in (files or {}).items():
            (team.repo / path).parent.mkdir(parents=True, exist_ok=True)
            (team.repo / path).write_bytes(text.encode())
        if add:
            team.git("add", "-A")
        capsys.readouterr()
        with chdir(team.repo / folder), sandbox.app() as app, suppress(Exit):
            check(app, as_json=True, **options)
        return [f"{one['file']}:{one['line']}" for one in json.loads(capsys.readouterr().out)]

    return found


def test_it_exits_1_with_file_line_and_rule_and_needs_no_library(sandbox, team):
    (team.repo / "src/new.ts").write_text(f"start()\n{LOG}")
    out = sandbox.run("check", cwd=team.repo, status=1).stdout
    assert "src/new.ts:2: [no-log] When logging, use the logger." in out
    assert not sandbox.root.path.exists()


@pytest.mark.parametrize(
    "files",
    [
        {"src/old.ts": f"first()\nstart()\n{LOG}end()\n"},
        {"src/old.ts": f"start()\n    {LOG}end()\n"},
        {"src/old.ts": f"start()\n{LOG}end()\n".replace("\n", "\r\n")},
        {"src/old.ts": "start()\nend()\n", "src/moved.ts": LOG},
        {"test/new.ts": LOG},
        {"src/new.ts": "console.log(2) // rematch: allow no-log\n"},
        {"src/data.ts": f"\0{LOG}"},
    ],
)
def test_what_was_there_before_or_is_out_of_the_rules_reach_passes(found, files):
    assert found(files, staged=True) == []


def test_a_renamed_file_adds_no_line(team, found):
    team.git("mv", "src/old.ts", "src/renamed.ts")
    assert found(staged=True) == []


def test_a_second_copy_of_an_old_line_is_new(found):
    assert found({"src/old.ts": f"start()\n{LOG}end()\n{LOG}"}, staged=True) == ["src/old.ts:4"]


def test_odd_names_contents_and_git_settings_change_nothing(team, found):
    for setting in ("diff.noprefix", "diff.relative", "color.ui", "diff.suppressBlankEmpty"):
        team.git("config", setting, "true")
    team.git("config", "diff.external", "false")
    (team.repo / "README.md").unlink()
    (team.repo / "README.md").symlink_to("src/old.ts")
    (team.repo / "src/old.ts").chmod(0o755)
    files = {'src/é "a" b.ts': f"++ b/x\ndiff --git a b\n@@ -1 +9 @@\n\f\r\n{LOG.strip()}"}
    assert found(files, staged=True, folder=".rematch") == ['src/é "a" b.ts:5']


def test_staged_leaves_out_what_is_not_staged(found):
    assert found({"src/new.ts": LOG}, add=False, staged=True) == []
    assert found(add=False) == ["src/new.ts:1"]


def test_base_takes_what_the_branch_added_and_not_what_main_has_since(team, found):
    team.git("branch", "work")
    team.commit(team.repo, {"src/old.ts": ""})
    team.git("switch", "-q", "work")
    team.commit(team.repo, {"src/new.ts": "console.log(2)\n"})
    assert found(base="main") == ["src/new.ts:1"]


def test_a_base_that_was_not_fetched_is_an_error(found):
    with pytest.raises(RematchError, match="fetch-depth"):
        found(base="origin/missing")


def test_a_merge_adds_only_what_neither_side_had(team, found):
    team.git("switch", "-q", "-c", "work")
    team.commit(team.repo, {"src/theirs.ts": LOG})
    team.git("switch", "-q", "main")
    team.git("merge", "-q", "--no-ff", "--no-commit", "work")
    assert found({"src/mine.ts": "console.log(2)\n"}, staged=True) == ["src/mine.ts:1"]


def test_the_first_commit_is_checked(team, found):
    team.git("checkout", "-q", "--orphan", "fresh")
    assert found(staged=True) == ["src/old.ts:2"]


def test_all_finds_old_lines(found):
    assert found(everything=True) == ["src/old.ts:2"]


def test_a_rule_can_be_skipped(found):
    assert found(everything=True, skip=["no-log"]) == []


@pytest.mark.parametrize(
    ("mistake", "expected"),
    [
        ({"path": "^db/"}, ["db/new.sql:1", "db/old.sql:2"]),
        ({"path": "^db/", "tool": "edit"}, ["db/old.sql:2"]),
        ({"path": "^db/", "tool": "write"}, ["db/new.sql:1"]),
        ({"path": "^db/", "tool": "read"}, []),
        ({"path": "^db/", "command": "^rm "}, []),
        ({"content": "^drop", "unless": {"path": "new"}}, ["db/old.sql:2"]),
        ({"content": "^drop", "unless": {"content": "exists"}}, ["db/new.sql:3", "db/old.sql:2"]),
        ({"content": r"begin\s+drop"}, ["db/new.sql:2"]),
    ],
)
def test_each_kind_of_mistake(team, found, mistake, expected):
    team.commit(team.repo, {"db/old.sql": "one\n"})
    files = {"db/old.sql": "one\ndrop a\n", "db/new.sql": "drop if exists\nbegin\ndrop b\nend\n"}
    assert found(files | rule_files("sql", "Take care.", mistake=mistake)) == expected


def test_a_lesson_and_its_hook_report_a_line_once(found):
    hook = {"mode": "block", "match": {"content": "console"}, "message": "No console."}
    files = rule_files("enforce", hook=hook, enforces="no-log")
    assert found(files | {"src/a.ts": LOG, "b.js": LOG}) == ["b.js:1", "src/a.ts:1"]


def test_a_shipped_rule_passes_its_own_pull_request_and_ends_with_its_line(sandbox, team, found):
    stage(
        sandbox, team.repo, "no-any", "When typing, avoid `as any`.", mistake={"content": "as any"}
    )
    team.ship("no-any")
    team.git("merge", "-q", f"origin/{team.branches()[0]}")
    assert found({"a.ts": "b as any\n"}, base="HEAD~1", team=True) == ["a.ts:1"]
    assert found({"AGENTS.md": ""}, team=True) == []


def test_the_users_own_live_entries_are_tried_unless_only_the_teams_are_asked_for(
    sandbox, team, found
):
    stage(sandbox, team.repo, "no-any", "When typing, be exact.", mistake={"content": "as any"})
    stage(sandbox, sandbox.repo("other"), "no-b", "When naming, think.", mistake={"content": "b"})
    assert found({"a.ts": "b as any\n"}) == ["a.ts:1"]
    assert found(team=True) == []


def test_a_broken_rule_fails_the_change_that_breaks_it_and_no_other(sandbox, team):
    (team.repo / ".rematch/no-log/entry.json").write_text('{"mistake": {"contnet": "x"}}')
    assert "contnet" in sandbox.run("check", cwd=team.repo, status=1).stderr
    team.commit(team.repo, {})
    assert "contnet" in sandbox.run("check", cwd=team.repo).stderr


def test_a_hostile_folder_runs_nothing(sandbox, team, found):
    has_run = plant_hostile_rules(sandbox, team.repo)
    assert found(everything=True) == ["src/old.ts:2"]
    assert not has_run.exists()


def test_pre_commit_stops_an_added_line_and_lets_old_ones_be(sandbox, team):
    """With the rematch that is installed. `tests/routes` has pre-commit install its own."""
    [hook] = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    config = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
    team.commit(team.repo, {".pre-commit-config.yaml": json.dumps(config)})
    install = [sys.executable, "-m", "pre_commit", "install"]
    subprocess.run(install, cwd=team.repo, env=sandbox.env, check=True, capture_output=True)
    old = team.repo / "src/old.ts"
    old.write_text(old.read_text() + "more()\n")
    team.git("commit", "-a", "-m", "Fine")
    old.write_text(old.read_text() + "console.log(2)\n")
    with pytest.raises(subprocess.CalledProcessError) as refused:
        team.git("commit", "-a", "-m", "Not fine")
    assert "src/old.ts:5: [no-log]" in refused.value.stderr


def test_a_large_untracked_file_is_checked_as_it_would_be_once_staged(found):
    filler = f"// {'x' * 996}\n" * 6000
    assert found({"src/big.ts": filler + LOG}, add=False) == ["src/big.ts:6001"]


def test_a_mistake_in_the_middle_of_a_very_long_line_is_found(found):
    filler = "start();" * 100_000
    assert found({"src/one.ts": f"{filler}console.log(1);{filler}\n"}) == ["src/one.ts:1"]
