"""A rule's predicates and hooks, after a person has reworded its line."""

import json

import pytest

from rematch_core.api import Matcher
from rematch_plugins.library import change
from rematch_plugins.library.reworded import refit
from rematch_plugins.modes.enforcement import predicates_for
from rematch_plugins.reflection.embedded.plain_hooks import hook_for
from rematch_plugins.sharing.team.block import read_lines
from support.records import PNPM, shell
from support.sharing import Team, rule_files

LINE = "When adding packages, use pnpm, never npm."
NO_LOGS = "never use `console.log` in src/"
NO_FORCE = "Never run `git push --force`."


@pytest.mark.parametrize(
    "line",
    [
        "When adding packages, use pnpm. Never npm!",
        "Always use `pnpm` rather than `npm` to add packages in this repository.",
        "When adding packages, use pnpm, never npm, because CI reads `pnpm-lock.yaml`.",
    ],
)
def test_a_polished_line_keeps_its_predicates(line):
    assert refit(PNPM, LINE, line) == PNPM


@pytest.mark.parametrize(
    ("before", "line"),
    [
        (LINE, "When adding packages, use npm, never pnpm."),
        (LINE, "When adding packages, use pnpm, never yarn."),
        (LINE, "When adding packages, npm is as good as pnpm."),
        ("use pnpm, not npm", "use pnpm, not npm, except for publishing"),
        ("use pnpm, not npm", "Don't use pnpm any more; npm is our package manager"),
        ("use pnpm, not npm", "We use npm now, pnpm is no longer used"),
        ("use pnpm, not npm", "use pnpm, not npm. npm is fine in CI."),
        ("不要用 npm", "用 npm"),
    ],
)
def test_a_line_that_says_otherwise_and_cannot_be_read_loses_them(before, line):
    assert refit(PNPM, before, line) == {"when": {"always": True}}


@pytest.mark.parametrize(
    ("line", "wrong", "right"),
    [
        ("use npm, not pnpm", "pnpm i", "npm i"),
        ("use bun, not pnpm", "pnpm i", "bun i"),
        ("never run `npm publish`", "npm publish", "npm i"),
    ],
)
def test_a_line_that_can_be_read_gets_its_own(line, wrong, right):
    mistake = Matcher(refit(PNPM, "use pnpm, not npm", line)["mistake"])
    assert mistake.matches(shell(wrong))
    assert not mistake.matches(shell(right))


@pytest.mark.parametrize(
    ("before", "line", "kept"),
    [
        (NO_LOGS, "Keep `console.log` out of src/.", True),
        (NO_LOGS, "Never use `console.log` in src/server.", False),
        (NO_LOGS, "Never use `console.log` in src/, apart from src/cli.ts.", False),
        (NO_FORCE, "Never run `git push --force` on main.", False),
        (NO_FORCE, "Do not `git push --force` in this repository.", True),
        (NO_LOGS, "Never use `console.log` in src/, excluding tests.", False),
        (NO_LOGS, f"{NO_LOGS}, because it is noisy, but tests are fine", False),
        (NO_FORCE, "Never run `git push --force` (your own branch is fine).", False),
        (NO_FORCE, "Never run `git push --force`; feature branches are fine.", False),
        (NO_FORCE, "Never run `git push --force` once a PR is open.", False),
        (NO_LOGS, f"{NO_LOGS}, since we have a logger, but the CLI may print", False),
        ("Never edit `dist/`.", "Never edit `dist/`, but `dist/README.md` is yours.", False),
        ("Never edit `dist/`.", "Never commit `dist/`.", False),
        ("Run `make` before committing.", "Run `make` after committing.", False),
        ("Run `make` before committing.", "Optionally run `make` before committing.", False),
        ("Run `make test` before committing.", "Run `make test-unit` before you commit.", False),
        ("Run `make` before committing.", "Run `make all` before committing, as it lints.", False),
    ],
)
def test_a_new_place_or_command_is_no_polish(before, line, kept):
    predicates = {"when": {"always": True}} | predicates_for(hook_for(before))
    assert (refit(predicates, before, line) == predicates) is kept


def test_patterns_that_share_no_word_with_the_line_go_when_most_of_its_words_do():
    predicates = {"when": {"always": True}, "mistake": {"path": "^web/out/"}}
    before = "Never touch the generated client."
    assert refit(predicates, before, "Do not touch the generated client.") == predicates
    assert refit(predicates, before, "Never squash commits.") == {"when": {"always": True}}


def test_conditions_stay_but_for_the_old_lockfile():
    when = PNPM["when"] | {"repo_has": ["pnpm-lock.yaml"], "harness": ["codex"]}
    fitted = refit(PNPM | {"when": when}, "use pnpm, not npm", "use bun, not pnpm")
    assert fitted["when"].keys() == {"command", "harness"}


def test_a_rule_with_only_a_situation_gains_no_mistake():
    situation = {"when": {"path": "^src/"}}
    assert refit(situation, "Keep src/ tidy.", "Never leave src/ untidy.") == situation
    assert refit(situation, "Keep src/ tidy.", "never edit `lib/`") == {"when": {"always": True}}


@pytest.fixture
def team(sandbox):
    return Team(sandbox, {"AGENTS.md": "Be brief.\n", "pnpm-lock.yaml": ""})


def enforced(sandbox, team, words):
    """Returns the rule's name."""
    sandbox.run("enforce", words, "--no-model", "--yes", cwd=team.repo)
    [name] = [name for name in sandbox.entries() if f"enforce-{name}" in sandbox.entries()]
    return name


def edit_folder(sandbox, name, old, new, file="SKILL.md"):
    [path] = sandbox.root.library.glob(f"*/{name}/{file}")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def denied(sandbox, repo):
    session = sandbox.live(repo)
    return [one for one in ("npm i", "pnpm i") if session.handle(shell(one)).deny]


def flagged(sandbox, team, *options):
    for folder in ("src", "lib"):
        (team.repo / folder).mkdir(exist_ok=True)
        (team.repo / folder / "a.ts").write_text("console.log(1)\n")
    team.git("add", "src", "lib")
    said = sandbox.run("check", "--staged", *options, cwd=team.repo, status=1).stdout
    return [folder for folder in ("src", "lib") if f"{folder}/a.ts" in said]


def merge(team):
    team.git("fetch", "-q")
    team.git("merge", "-q", f"origin/{team.branches()[0]}")
    team.git("push", "-q")


def test_a_rule_turned_round_in_the_editor_is_enforced_as_it_now_stands(sandbox, team):
    name = enforced(sandbox, team, "use pnpm, not npm")
    sandbox.env["EDITOR"] = "sed -i 's/pnpm, not npm/npm, not pnpm/'"
    said = sandbox.run("library", "edit", name, cwd=team.repo).stdout
    assert "now follow its new words" in said
    sandbox.run("enforce", name, "--yes", cwd=team.repo)
    assert denied(sandbox, team.repo) == ["pnpm i"]


def test_so_is_one_turned_round_in_its_folder_even_if_pinned(sandbox, team):
    name = enforced(sandbox, team, "use pnpm, not npm")
    sandbox.run("library", "pin", name)
    edit_folder(sandbox, name, "pnpm, not npm", "npm, not pnpm")
    sandbox.run("enforce", name, "--yes", cwd=team.repo)
    assert denied(sandbox, team.repo) == ["pnpm i"]


def test_one_undo_brings_back_the_words_and_their_predicates(sandbox, team):
    name = enforced(sandbox, team, NO_LOGS)
    edit_folder(sandbox, name, "in src/", "in lib/")
    sandbox.run("reflect")
    assert flagged(sandbox, team) == ["lib"]
    sandbox.run("library", "undo", name)
    assert flagged(sandbox, team) == ["src"]


def test_predicates_that_were_edited_with_the_line_are_the_users(sandbox, team):
    name = enforced(sandbox, team, NO_LOGS)
    edit_folder(sandbox, name, "in src/", "in lib/")
    edit_folder(sandbox, name, "src/", "(src|lib)/", "entry.json")
    sandbox.run("reflect")
    assert flagged(sandbox, team) == ["src", "lib"]


def test_a_line_that_the_team_edits_is_checked_as_it_now_stands(sandbox, team):
    team.ship(enforced(sandbox, team, NO_LOGS))
    merge(team)
    team.replace(team.repo, "AGENTS.md", "in src/", "in lib/")
    assert flagged(sandbox, team, "--team") == ["lib"]


@pytest.mark.parametrize(
    ("words", "still_denied"), [("npm, not pnpm", []), ("pnpm and never npm", ["npm i"])]
)
def test_the_teams_hook_ends_if_its_line_says_otherwise(sandbox, team, words, still_denied):
    team.ship(enforced(sandbox, team, "use pnpm, not npm"))
    merge(team)
    team.replace(team.repo, "AGENTS.md", "pnpm, not npm", words)
    sandbox.run("team", "approve", "--yes", cwd=team.repo)
    assert denied(sandbox, team.repo) == still_denied


@pytest.mark.parametrize("enforce_again", [False, True])
def test_shipping_a_changed_rule_takes_its_old_hook_away(sandbox, team, enforce_again):
    name = enforced(sandbox, team, "use pnpm, not npm")
    team.ship(name)
    merge(team)
    sandbox.env["EDITOR"] = "sed -i 's/pnpm, not npm/bun, not pnpm/'"
    sandbox.run("library", "edit", name, cwd=team.repo)
    if enforce_again:
        sandbox.run("enforce", name, "--yes", cwd=team.repo)
    team.ship(name)
    merge(team)
    specs = [json.loads(path.read_text()) for path in team.repo.glob(".rematch/*/entry.json")]
    messages = [spec["hook"]["message"] for spec in specs if "hook" in spec]
    assert messages == (["use bun, not pnpm"] if enforce_again else [])


def test_a_polish_in_the_editor_keeps_the_hook(sandbox, team):
    name = enforced(sandbox, team, "use pnpm, not npm")
    sandbox.env["EDITOR"] = "sed -i 's/use pnpm, not npm/Always use pnpm instead of npm./'"
    assert "retired" not in sandbox.run("library", "edit", name, cwd=team.repo).stdout
    assert denied(sandbox, team.repo) == ["npm i"]


def test_a_hook_is_not_shipped_with_a_rule_that_was_just_turned_round(sandbox, team):
    name = enforced(sandbox, team, "use pnpm, not npm")
    edit_folder(sandbox, name, "pnpm, not npm", "npm, not pnpm")
    team.ship(name)
    assert not [path for path in team.changed() if "enforce" in path]


@pytest.mark.parametrize("is_own", [True, False])
def test_shipping_a_rule_takes_away_the_one_that_it_replaced(sandbox, team, is_own):
    if is_own:
        team.ship(enforced(sandbox, team, "use pnpm, not npm"))
        merge(team)
        team.there("branch", "-D", *team.branches())
    else:
        team.commit(team.repo, rule_files("pnpm-only", "use pnpm, not npm", **PNPM))
        team.git("push", "-q")
        sandbox.run("team", "approve", "--yes", cwd=team.repo)
    new = sandbox.json("create", "use npm, not pnpm", "--no-model", "--json", cwd=team.repo)
    team.ship(new["id"])
    assert "so that is removed" in team.message()
    merge(team)
    assert [path.name for path in team.repo.glob(".rematch/*")] == [new["name"]]
    lines = read_lines((team.repo / "AGENTS.md").read_text())
    assert list(lines.values()) == ["use npm, not pnpm"]


def test_check_and_team_name_a_rule_that_lost_its_patterns_and_the_way_back(sandbox, team):
    name = enforced(sandbox, team, NO_LOGS)
    team.ship(name)
    merge(team)
    line = "`console.log` has no place under src/"
    team.replace(team.repo, "AGENTS.md", NO_LOGS, line)
    for command in (["check", "--team"], ["team"]):
        assert f".rematch/{name}/SKILL.md" in sandbox.run(*command, cwd=team.repo).stderr
    team.replace(team.repo, f".rematch/{name}/SKILL.md", NO_LOGS, line)
    assert flagged(sandbox, team, "--team") == ["src"]


def test_words_added_to_a_shipped_line_of_the_teams_own_count(sandbox, team):
    team.commit(team.repo, {"AGENTS.md": "- never use `console.log`\n"})
    team.git("push", "-q")
    sandbox.run("enforce", "AGENTS.md:1", "--no-model", "--yes", cwd=team.repo)
    team.ship("never-use")
    merge(team)
    assert flagged(sandbox, team, "--team") == ["src", "lib"]
    team.replace(team.repo, "AGENTS.md", "`console.log`", "`console.log` in src/")
    (team.repo / "b.ts").write_text("console.log(2)\n")
    said = sandbox.run("check", "--all", "--team", cwd=team.repo, status=1).stdout
    assert ("src/a.ts" in said, "lib/a.ts" in said) == (True, False)


@pytest.mark.parametrize("answer", [True, False])
def test_the_editor_asks_before_it_drops_patterns(sandbox, team, monkeypatch, answer):
    name = enforced(sandbox, team, NO_LOGS)
    monkeypatch.setenv("VISUAL", "sed -i 's/never use/never leave a stray/'")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(change, "confirm", lambda question, default: answer)
    with sandbox.app() as app:
        change.edit(app, name)
        report = app.library.report(app.library.find(name))
    assert ("stray" in report.description, bool(report.mistake)) == (True, answer)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("pnpm, not npm", "npm, not pnpm", "enforce-use-pnpm-not-npm is off"),
        ("not-npm -->", "not-npm -->\n  - Except to publish.", "no longer checked or enforced"),
    ],
)
def test_team_names_a_hook_that_an_edit_has_ended(sandbox, team, old, new, said):
    team.ship(enforced(sandbox, team, "use pnpm, not npm"))
    merge(team)
    team.replace(team.repo, "AGENTS.md", old, new)
    assert said in sandbox.run("team", cwd=team.repo).stderr


class TestARuleMadeFromALine:
    @pytest.fixture(autouse=True)
    def _enforced(self, sandbox, team):
        sandbox.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00"
        team.git("commit", "-q", "--amend", "--no-edit")
        del sandbox.env["GIT_COMMITTER_DATE"]
        team.git("branch", "older")
        team.commit(team.repo, {"AGENTS.md": "Be brief.\n\n- Use pnpm, not npm.\n"})
        sandbox.run("enforce", "AGENTS.md:3", "--no-model", "--yes", cwd=team.repo)

    def after(self, sandbox, team, line):
        (team.repo / "AGENTS.md").write_text(f"Be brief.\n\n{line}\n")
        sandbox.run("team", cwd=team.repo)
        return denied(sandbox, team.repo)

    @pytest.mark.parametrize(
        "line",
        [
            "- Use npm, not pnpm.",
            "- Use bun, not npm.",
            "- Use pnpm, not npm. Except for `npm publish`.",
            "- In CI: Use pnpm, not npm.",
            "- Use pnpm, not npm, because it is faster, but `npm publish` is still required.",
            "- Use pnpm, not npm.\n  Except for `npm publish`.",
            "- Use pnpm, not npm.\n  - Except for `npm publish`.",
            "- ~~Use pnpm, not npm.~~",
            "<!-- - Use pnpm, not npm. -->",
            "",
        ],
    )
    def test_it_ends_with_its_line_and_the_user_is_told(self, sandbox, team, line):
        assert self.after(sandbox, team, line) == []
        assert "changed or deleted" in sandbox.run("digest", cwd=team.repo).stdout

    def test_it_ends_if_the_file_is_renamed_and_says_otherwise(self, sandbox, team):
        (team.repo / "AGENTS.md").unlink()
        (team.repo / "CLAUDE.md").write_text("- Use npm, not pnpm.\n")
        sandbox.run("team", cwd=team.repo)
        assert denied(sandbox, team.repo) == []

    def test_it_outlives_a_polish(self, sandbox, team):
        assert self.after(sandbox, team, "* Always use pnpm instead of npm.") == ["npm i"]

    def test_it_stays_once_the_user_has_brought_it_back(self, sandbox, team):
        self.after(sandbox, team, "")
        sandbox.run("library", "undo", cwd=team.repo)
        assert self.after(sandbox, team, "") == ["npm i"]

    def test_an_older_git_branch_does_not_end_it(self, sandbox, team):
        team.git("switch", "-q", "older")
        sandbox.run("team", cwd=team.repo)
        assert denied(sandbox, team.repo) == ["npm i"]
