"""Shipping to a team, against a local bare remote."""

import pytest
from typer import Exit

from rematch_core.api import Entry, Firing, RematchError, Runtime
from rematch_plugins.sharing.ship.shipped import name_copies
from rematch_plugins.sharing.team.block import read_lines
from support.records import NO_NPM, PNPM, ran, shell, work
from support.sharing import (
    LAW,
    LINE,
    LONG,
    TRIGGER,
    Team,
    as_first_shipped,
    name_the_user,
    set_policy,
    stage,
)

CLAUDE = ".claude/skills/use-pnpm"
AGENTS = ".agents/skills/use-pnpm"
FRAGMENT = {"AGENTS.fragment.md": "Packages come from pnpm.\n"}


def skill(*folders):
    return [*sorted(f"{folder}/SKILL.md" for folder in folders), *rule()]


def rule(name="use-pnpm"):
    return [f".rematch/{name}/SKILL.md", f".rematch/{name}/entry.json"]


def refusal(team, *names, **options):
    with pytest.raises(Exit):
        team.ship(*names, **options)
    return team.sandbox.warnings.pop()


def offer(sandbox, repo, harness):
    session = Runtime(sandbox.root, harness).session(f"{harness}-{repo.name}", str(repo))
    return session.briefing(), [entry.name for entry in session.entries]


def test_one_branch_is_pushed_and_a_dirty_checkout_is_untouched(sandbox):
    team = Team(sandbox, {"CLAUDE.md": "Be brief.\n"})
    name_the_user(sandbox)
    entry = stage(
        sandbox, team.repo, said="ugh, pnpm please", ext={"notes": "private note"}, **PNPM
    )
    for _ in range(2):
        sandbox.store_session(team.repo, ran("pnpm i"), offered=[entry.id])
    work(sandbox, "count")
    team.commit(team.repo, {"unpushed.txt": "mine"})
    for text, action in (
        ("stashed", ["stash", "-q"]),
        ("staged", ["add", "."]),
        ("dirty", ["status"]),
    ):
        (team.repo / "README.md").write_text(text)
        team.git(*action)
    for hook in ("pre-push", "reference-transaction", "post-index-change"):
        (team.repo / ".git/hooks" / hook).write_text("#!/bin/sh\ntouch hook-ran\n")
        (team.repo / ".git/hooks" / hook).chmod(0o755)

    def state():
        own = [
            team.repo / ".git" / name
            for name in ("index", "HEAD", "config", "refs/stash", "refs/heads/main")
        ]
        return {path: path.read_bytes() for path in [*own, *team.repo.glob("[!.]*")]}

    before = state()
    sandbox.env |= {
        "GIT_DIR": str(sandbox.folder / "other"),
        "GIT_INDEX_FILE": str(team.repo / ".git/index"),
    }
    out = sandbox.run("ship", "use-pnpm", "--scope", "team", "--push", cwd=team.repo).stdout
    del sandbox.env["GIT_DIR"], sandbox.env["GIT_INDEX_FILE"]
    assert state() == before
    [branch] = team.branches()
    assert branch in out
    assert team.changed() == [*rule(), "CLAUDE.md"]
    assert team.there("rev-list", "--count", f"main..{branch}") == "1"
    assert "matched 2, clean 2, recurrence 0, harm 0" in team.message()
    everything = team.there("log", "-p", "--format=raw", f"main..{branch}")
    for private in ("ugh", "private note", "Zyx", "corp.example", str(sandbox.folder)):
        assert private not in everything


def test_short_lessons_share_one_branch_and_one_block(sandbox):
    team = Team(sandbox, {"AGENTS.md": "Be brief.\n"})
    for name in ("tabs", "dates", "logs"):
        stage(sandbox, team.repo, name, f"When writing {name}, ask.", "")
    team.ship("tabs", "dates", "logs")
    assert team.changed() == [*rule("dates"), *rule("logs"), *rule("tabs"), "AGENTS.md"]
    assert team.file("AGENTS.md").splitlines()[3:-1] == [
        "## Team rules",
        "",
        "- When writing dates, ask. <!-- rematch:dates -->",
        "- When writing logs, ask. <!-- rematch:logs -->",
        "- When writing tabs, ask. <!-- rematch:tabs -->",
        "",
    ]


def test_what_is_shipped_to_dot_rematch_is_an_entry_that_passes_lint(sandbox):
    team = Team(sandbox)
    stage(sandbox, team.repo, omission={"expect": {"command": "^pnpm audit"}}, **PNPM)
    team.ship("use-pnpm")
    folder = team.merge() / ".rematch/use-pnpm"
    assert sandbox.lint(folder) == []
    assert Entry.read(folder).spec.omission.expect.command == "^pnpm audit"


def test_a_lessons_hook_goes_with_it_and_each_has_its_own_evidence(sandbox):
    team = Team(sandbox)
    lesson = stage(sandbox, team.repo, **PNPM)
    hook = stage(sandbox, team.repo, "no-npm", "", hook=NO_NPM, enforces=lesson.id)
    stage(sandbox, team.repo, "waits", "", hook=NO_NPM, enforces=lesson.id, approve=False)
    call = shell("npm i")
    denial = Firing(entry=hook.id, denied=call.id, act="deny", mode="block")
    sandbox.store_session(team.repo, [call, denial], offered=[lesson.id, hook.id])
    work(sandbox, "count")
    team.ship("use-pnpm")
    assert team.changed() == [*rule("no-npm")[1:], *rule(), "AGENTS.md"]
    assert '"enforces": "use-pnpm"' in team.file(".rematch/no-npm/entry.json")
    of_text, of_hook = team.message().split("### no-npm")
    assert "clean 0, recurrence 1" in of_text
    assert "The text was ignored in 1 call" in of_text
    assert "Calls that it stopped: 1" in of_hook


def test_a_long_lesson_stays_a_skill_and_codex_is_given_its_trigger_line(sandbox):
    team = Team(sandbox, {"CLAUDE.md": "", "AGENTS.md": ""})
    stage(sandbox, team.repo, body=LONG)
    team.ship("use-pnpm")
    assert team.changed() == [*skill(AGENTS, CLAUDE), "AGENTS.md"]
    assert f"- {TRIGGER} (More: {AGENTS}/SKILL.md)" in team.file("AGENTS.md")


def test_a_rule_that_the_team_wrote_by_hand_gets_predicates_and_no_second_line(sandbox):
    team = Team(sandbox, {"AGENTS.md": "* We use pnpm.\n"})
    stage(sandbox, team.repo, written={"file": "AGENTS.md", "text": "We use pnpm."}, **PNPM)
    team.ship("use-pnpm")
    assert team.changed() == rule()


def test_codex_gets_a_file_of_its_own_beside_claude_md_only_if_it_hides_nothing(sandbox, capsys):
    team = Team(sandbox, {"CLAUDE.md": "Be brief.\n"})
    stage(sandbox, team.repo)
    team.ship("use-pnpm", harnesses=["codex", "opencode"], dry_run=True)
    assert "codex is not told" in capsys.readouterr().out
    team.ship("use-pnpm", harnesses=["codex", "claude-code"])
    assert team.changed() == [*rule(), "AGENTS.md", "CLAUDE.md"]


def test_a_host_that_reads_only_its_own_file_gets_one_if_the_team_uses_it(sandbox):
    team = Team(sandbox, {".gemini/settings.json": "{}"})
    stage(sandbox, team.repo)
    team.ship("use-pnpm")
    assert team.changed() == [*rule(), "GEMINI.md"]


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
@pytest.mark.parametrize("edit", ["- Use pnpm 9. <!-- rematch:use-pnpm -->", ""])
def test_the_teams_edit_of_a_line_stands_until_there_is_a_new_revision(sandbox, capsys, how, edit):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    team.ship("use-pnpm")
    teammate = team.merge(how)
    team.replace(teammate, "AGENTS.md", f"- {LINE} <!-- rematch:use-pnpm -->", edit)
    team.ship("use-pnpm")
    assert "nothing to ship" in capsys.readouterr().out
    stage(sandbox, team.repo, trigger="When installing, use pnpm.", body="")
    team.ship("use-pnpm")
    assert read_lines(team.file("AGENTS.md")) == {"use-pnpm": "When installing, use pnpm."}


def test_the_author_is_not_offered_a_line_that_is_merged(sandbox):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    team.ship("use-pnpm")
    team.merge()
    team.git("pull", "-q", "--no-rebase")
    sandbox.run("library", "ls")
    assert offer(sandbox, team.repo, "codex") == ("", ["use-pnpm"])


def test_a_skill_that_the_first_release_shipped_becomes_a_line(sandbox):
    team = Team(sandbox, {"CLAUDE.md": ""})
    team.commit(team.repo, as_first_shipped(stage(sandbox, team.repo, **PNPM)))
    team.git("push", "-q")
    team.ship("use-pnpm")
    merged = team.merge()
    assert not (merged / CLAUDE).exists()
    assert read_lines((merged / "CLAUDE.md").read_text()) == {"use-pnpm": LINE}


def test_a_skill_that_the_first_release_shipped_keeps_the_teams_edits(sandbox):
    team = Team(sandbox, {"CLAUDE.md": ""})
    team.commit(team.repo, as_first_shipped(stage(sandbox, team.repo, **PNPM)))
    team.replace(team.repo, f"{CLAUDE}/SKILL.md", "each package", "every package")
    team.ship("use-pnpm")
    assert "every package" in team.file(f"{CLAUDE}/SKILL.md")


def test_forget_names_the_branch_that_an_entry_shares(sandbox):
    team = Team(sandbox)
    states = [stage(sandbox, team.repo), stage(sandbox, team.repo, "pin", "When adding, pin.")]
    team.ship("use-pnpm", "pin")
    with sandbox.app() as app:
        advice = "\n".join(name_copies(app, states[1:], []))
        for_both = "\n".join(name_copies(app, states, []))
    assert f"--delete {team.branches()[0]}" in advice
    assert for_both.count("--delete") == 1
    assert "use-pnpm, pin were shipped" in for_both


def test_shipping_again_grows_the_branch_and_keeps_a_reviewers_commit(sandbox):
    team = Team(sandbox, {"CLAUDE.md": ""})
    stage(sandbox, team.repo, files={"units/old.md": "Old."})
    team.ship("use-pnpm")
    [branch], first = team.branches(), team.there("for-each-ref")
    team.ship("use-pnpm")
    assert team.there("for-each-ref") == first
    reviewer = team.clone()
    sandbox.git(reviewer, "switch", "-q", branch)
    team.commit(reviewer, {"NOTES.md": "Reviewed."})
    sandbox.git(reviewer, "push", "-q")
    stage(sandbox, team.repo, body=LONG + "- Commit the lockfile.\n")
    team.ship("use-pnpm")
    assert team.changed() == [*skill(CLAUDE), "NOTES.md"]
    assert "Commit the lockfile." in team.file(f"{CLAUDE}/SKILL.md")


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_after_a_merge_and_the_teams_edits_only_a_change_is_shipped_and_it_merges_cleanly(
    sandbox, capsys, how
):
    team = Team(sandbox, {"CLAUDE.md": ""})
    stage(sandbox, team.repo, files=FRAGMENT)
    team.ship("use-pnpm")
    teammate = team.merge(how)
    improved = {
        path: (teammate / path).read_text().replace("pnpm", "pnpm 9")
        for path in (*skill(CLAUDE), "CLAUDE.md")
    }
    team.commit(teammate, improved)
    sandbox.git(teammate, "push", "-q")
    team.ship("use-pnpm")
    assert "nothing to ship" in capsys.readouterr().out
    stage(sandbox, team.repo, body="Commit the lockfile.\n", files=FRAGMENT)
    team.ship("use-pnpm")
    sandbox.git(teammate, "pull", "-q", "--no-rebase", "origin", team.branches()[0])
    assert "Commit the lockfile." in (teammate / CLAUDE / "SKILL.md").read_text()


def test_the_author_is_not_offered_what_the_host_reads_from_the_repository(sandbox):
    team = Team(sandbox, {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Be brief.\n"})
    stage(sandbox, team.repo, files=FRAGMENT)
    team.ship("use-pnpm")
    assert team.changed() == [*skill(AGENTS, CLAUDE), "AGENTS.md"]
    assert TRIGGER in offer(sandbox, team.repo, "claude-code")[0]
    team.merge()
    team.git("pull", "-q", "--no-rebase")
    reworded = team.repo / CLAUDE / "SKILL.md"
    reworded.write_text(reworded.read_text().replace("never", "not"))
    assert offer(sandbox, team.repo, "claude-code") == ("", ["use-pnpm"])
    codex = offer(sandbox, team.repo, "codex")[0]
    assert TRIGGER in codex
    assert "Packages come from" not in codex
    stage(sandbox, team.repo, trigger="When installing, use pnpm.", files=FRAGMENT)
    assert "When installing" in offer(sandbox, team.repo, "claude-code")[0]


@pytest.mark.parametrize(
    ("files", "links", "expected"),
    [
        ({}, {}, [*skill(AGENTS, CLAUDE), "AGENTS.md"]),
        ({".omp/config.yml": ""}, {}, [*skill(".omp/skills/use-pnpm"), "AGENTS.md"]),
        ({"CLAUDE.md": ""}, {}, [*skill(CLAUDE), "CLAUDE.md"]),
        (
            {"CLAUDE.md": "", "AGENTS.md": ""},
            {},
            [*skill(AGENTS, CLAUDE), "AGENTS.md", "CLAUDE.md"],
        ),
        (
            {"AGENTS.md": "", ".agents/skills/a/SKILL.md": ""},
            {"CLAUDE.md": "AGENTS.md", ".claude/skills": "../.agents/skills"},
            [*skill(AGENTS), "AGENTS.md"],
        ),
    ],
)
def test_files_go_where_the_teams_hosts_read_them(sandbox, files, links, expected):
    team = Team(sandbox, files, links)
    stage(sandbox, team.repo, files=FRAGMENT)
    team.ship("use-pnpm")
    assert team.changed() == expected


def test_a_fragment_is_replaced_in_place_and_the_rest_keeps_its_bytes(sandbox):
    own = "\ufeff# Règles\r\nSoyez bref."
    team = Team(sandbox, {"AGENTS.md": own})
    for text in ("First wording.", "Second wording."):
        stage(sandbox, team.repo, files={"AGENTS.fragment.md": text})
        team.ship("use-pnpm")
    merged = (team.merge() / "AGENTS.md").read_bytes().decode()
    assert merged.startswith(own + "\r\n\r\n")
    assert (merged.count("wording"), merged.count("Second"), merged.count("\n")) == (
        1,
        1,
        merged.count("\r\n"),
    )


def test_only_approved_parts_are_shipped(sandbox):
    team = Team(sandbox, {"CLAUDE.md": ""})
    files = {
        "scripts/check.sh": "#!/bin/sh\necho ok\n",
        "AGENT.md": "---\nname: a\ndescription: Checks.\n---\nCheck.\n",
    }
    stage(sandbox, team.repo, files=files | FRAGMENT, approve=False)
    team.ship("use-pnpm")
    assert team.changed() == [*rule(), "CLAUDE.md"]
    sandbox.run("library", "approve", "--yes", "use-pnpm")
    team.ship("use-pnpm")
    assert {".claude/agents/use-pnpm.md", "CLAUDE.md"} < set(team.changed())
    assert team.there("ls-tree", team.branches()[0], f"{CLAUDE}/scripts/check.sh").startswith(
        "100755"
    )


def test_a_dry_run_changes_nothing_and_a_plain_run_pushes_nothing(sandbox, capsys):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    before = sorted(team.repo.rglob("*"))
    team.ship("use-pnpm", dry_run=True)
    assert "AGENTS.md" in capsys.readouterr().out
    assert sorted(team.repo.rglob("*")) == before
    team.ship("use-pnpm", push=False)
    assert (team.branches(), len(team.git("branch", "--list", "rematch/*").split())) == ([], 1)


def test_a_shallow_sparse_clone_ships_the_whole_tree(sandbox):
    team = Team(sandbox, {"CLAUDE.md": "", "src/main.ts": "code"})
    sandbox.git(
        sandbox.folder, "clone", "-q", "--depth=1", "--sparse", team.remote.as_uri(), "thin"
    )
    for body in (LAW, "Commit the lockfile.\n"):
        stage(sandbox, None, body=body)
        team.ship("use-pnpm", repo=sandbox.folder / "thin")
    assert team.changed() == [*rule(), "CLAUDE.md"]


def test_a_rejected_push_gives_the_reason_and_can_be_tried_again(sandbox):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    (hook := team.remote / "hooks/pre-receive").write_text(
        "#!/bin/sh\necho commits need an author; exit 1\n"
    )
    hook.chmod(0o755)
    assert "commits need an author" in refusal(team, "use-pnpm")
    hook.unlink()
    team.ship("use-pnpm")
    assert team.changed() == [*rule(), "AGENTS.md"]


def test_the_users_own_commits_on_the_branch_are_never_lost(sandbox):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    team.ship("use-pnpm", push=False)
    team.git("switch", "-q", branch := team.git("branch", "--list", "rematch/*"))
    stage(sandbox, team.repo, body="Commit the lockfile.\n")
    assert "switch to another branch" in refusal(team, "use-pnpm")
    team.commit(team.repo, {"mine.txt": "mine"})
    team.git("switch", "-q", "main")
    assert "commits of yours" in refusal(team, "use-pnpm")
    assert (team.git("show", f"{branch}:mine.txt"), team.branches()) == ("mine", [])


def test_with_no_id_it_takes_what_matched_in_two_repositories(sandbox):
    team = Team(sandbox)
    other = sandbox.repo("other")
    wide = stage(sandbox, None, **PNPM)
    narrow = stage(sandbox, team.repo, "narrow", "When adding, pin.", **PNPM)
    sandbox.store_session(team.repo, ran("pnpm i"), offered=[wide.id, narrow.id])
    work(sandbox, "count")
    with pytest.raises(RematchError, match="2 or more repositories"):
        team.ship()
    sandbox.store_session(other, ran("pnpm i"), offered=[wide.id])
    work(sandbox, "count")
    team.ship(yes=True)
    assert team.branches() == [f"rematch/use-pnpm-{wide.id[:6]}"]


def test_what_must_not_be_shipped_is_refused_with_its_reason(sandbox, monkeypatch):
    team = Team(sandbox, {f"{CLAUDE}/SKILL.md": "The team's own."})
    stage(sandbox, team.repo, body=LONG)
    assert "was not shipped from this entry" in refusal(team, "use-pnpm")
    stage(sandbox, team.repo, "waived", body="The notes are in /home/zyx/notes.txt.\n")
    assert "[task-path]" in refusal(team, "waived")
    stage(sandbox, sandbox.repo("client"), "theirs")
    monkeypatch.chdir(team.repo)
    assert "belongs to another repository" in refusal(team, "theirs", repo=None)
    assert "not in a git repository" in refusal(team, "theirs", repo=sandbox.home / "missing")
    assert "no remote named upstream" in refusal(team, "theirs", remote="upstream")
    assert team.branches() == []


def test_a_work_machine_pushes_only_when_allowed_and_only_what_could_be_exported(sandbox):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    stage(sandbox, team.repo, "billing", "When deploying, ask our platform team.")
    set_policy(sandbox, context="work")
    with pytest.raises(RematchError, match="work machine"):
        team.ship("use-pnpm", yes=True)
    set_policy(sandbox, allow_export=True)
    assert "[transfer]" in refusal(team, "billing", yes=True)
    assert "no terminal" in refusal(team, "use-pnpm")
    assert team.branches() == []
    team.ship("use-pnpm", yes=True)
    assert len(team.branches()) == 1


def test_the_commit_names_the_user_only_on_request(sandbox):
    team = Team(sandbox)
    name_the_user(sandbox)
    stage(sandbox, team.repo)
    team.ship("use-pnpm", push=False)
    team.ship("use-pnpm", as_me=True)
    assert team.there("log", "--format=%an", f"main..{team.branches()[0]}") == "Zyx Quorble"


def test_an_agent_cannot_push(sandbox):
    team = Team(sandbox)
    stage(sandbox, team.repo)
    sandbox.env["CLAUDECODE"] = "1"
    assert (
        "not for an agent"
        in sandbox.run("ship", "use-pnpm", "--pr", cwd=team.repo, status=1).stderr
    )
    assert team.branches() == []
