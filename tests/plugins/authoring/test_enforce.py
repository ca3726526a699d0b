import pytest

from rematch_core.api import Matcher
from rematch_plugins.modes.enforcement import narrowed
from support.records import PNPM, edit, shell, typed


@pytest.fixture
def repo(sandbox):
    sandbox.run("config", "set", "model.runner", "none")
    return sandbox.repo("shop", "pnpm-lock.yaml")


def denied(sandbox, repo, *calls):
    session = sandbox.live(repo)
    return [bool(session.handle(call).deny) for call in calls]


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        (r"^npm(\s|$)", "npm install a", True),
        (r"^npm(\s|$)", "npm", True),
        (r"^npm(\s|$)", "npm version patch", True),
        (r"^npm(\s|$)", "npm --version 2>&1", False),
        (r"^npm(\s|$)", "npm view a version", False),
        (r"^npm(\s|$)", "npm view a && npm i a", True),
        (r"^pip3?\b", "pip3 show a", False),
        ("^npm view", "npm view a", True),
        ("^git clean (.* )?-[a-z]*f", "git clean -fd", True),
        ("^git clean (.* )?-[a-z]*f", "git clean -fdn", False),
        ("^git clean (.* )?-[a-z]*f", "git clean -fdn && git clean -fd", True),
        (r"^git push(\s|$)", "git -C web push origin main --dry-run", False),
        (r"^git push(\s|$)", "git push --no-verify origin fix-main", True),
        (r"^git (commit|push)(\s|$)", "git commit -n -m wip", True),
        ("^git push --dry-run", "git push --dry-run", True),
        ("^grep ", "grep -v list a.txt", True),
    ],
)
def test_a_hook_against_a_program_lets_questions_to_it_through(pattern, line, expected):
    assert Matcher(narrowed({"command": pattern})).matches(shell(line)) == expected


def test_the_backtest_is_shown_and_nothing_is_denied_until_the_user_agrees(sandbox, repo):
    sandbox.create(repo, "use-pnpm", "Use pnpm.", **PNPM)
    sandbox.store_session(repo, [typed("add"), shell("npm view a"), shell("npm install left-pad")])
    asked = sandbox.run("enforce", "use-pnpm", cwd=repo, status=1)
    assert "It would have denied 1 call." in asked.stdout
    assert "npm install left-pad" in asked.stdout
    assert denied(sandbox, repo, shell("npm i")) == [False]
    sandbox.run("enforce", "use-pnpm", "--yes", cwd=repo)
    assert denied(sandbox, repo, shell("npm i"), shell("npm --version")) == [True, False]
    assert "enforced already" in sandbox.run("enforce", "use-pnpm", cwd=repo).stdout


def test_a_declined_hook_can_be_asked_for_again(sandbox, repo):
    sandbox.run("enforce", "use pnpm, not npm", cwd=repo, status=1)
    sandbox.run("library", "decline", "enforce-")
    sandbox.run("enforce", "use pnpm, not npm", "--yes", cwd=repo)
    assert denied(sandbox, repo, shell("npm i"), shell("pnpm i")) == [True, False]


def test_a_line_of_an_instruction_file_is_enforced_and_not_offered_again(sandbox, repo):
    text = "\ufeff# Rules\r\n\r\n- Run `make check`\r\n  before committing.\r\n- Be kind.\r\n"
    (repo / "AGENTS.md").write_bytes(text.encode())
    sandbox.run("enforce", "AGENTS.md:3", "--yes", cwd=repo)
    calls = [edit("a.py"), shell("git commit"), shell("make check && git commit")]
    assert denied(sandbox, repo, *calls) == [False, True, False]
    assert sandbox.live(repo).briefing() == ""
    assert (repo / "AGENTS.md").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        ("always write clearly", "No hook can enforce"),
        ("AGENTS.md:2", "is empty"),
        ("AGENTS.md:9", "has no line 9"),
        ("MISSING.md:1", "is not a file"),
        ("nothing", "No entry is named"),
    ],
)
def test_what_cannot_be_enforced_is_refused_and_stores_nothing(sandbox, repo, subject, cause):
    (repo / "AGENTS.md").write_text("# Rules\n\nBe kind.\n")
    assert cause in sandbox.run("enforce", subject, "--yes", cwd=repo, status=1).stderr
    with sandbox.app() as app:
        assert [state for state in app.library.entries() if state.kind == "skill"] == []


def test_a_title_and_neutral_headings_confine_nothing(sandbox, repo):
    text = "# Shop\n## Backend\n## Conventions\n### Package manager\n- Use pnpm, not npm.\n"
    (repo / "AGENTS.md").write_text(text)
    sandbox.run("enforce", "AGENTS.md:5", "--no-model", "--yes", cwd=repo)
    assert denied(sandbox, repo, shell("npm i"), shell("pnpm i")) == [True, False]


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("web/AGENTS.md:1", "- Use pnpm, not npm.\n"),
        (".claude/rules/web.md:4", "---\npaths: web/**\n---\n- Never use `console.log`.\n"),
        ("AGENTS.md:2", "## web/\n- Use pnpm, not npm.\n"),
        ("AGENTS.md:3", "## Backend\n### Commands\n- Use uv, not pip.\n"),
        ("AGENTS.md:2", "## Docs site\n- Use pnpm, not npm.\n"),
        ("AGENTS.md:2", "## Do NOT\n- Use `uv` instead of `pip`\n"),
        ("AGENTS.md:2", "# Don'ts\n- Use `uv` instead of `pip`\n"),
        (".claude/skills/review/SKILL.md:1", "Never run `npm i`.\n"),
        ("AGENTS.md:2", "## Backend\n- Use uv, not pip.\n"),
        ("AGENTS.md:1", "- Use pnpm, not npm.\r\n  - Except for `npm publish`.\r\n"),
    ],
)
def test_a_line_that_holds_in_part_is_not_enforced_everywhere(sandbox, repo, place, text):
    file = repo / place.partition(":")[0]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    done = sandbox.run("enforce", place, "--no-model", "--yes", cwd=repo, status=1)
    assert "No hook can enforce" in done.stderr
    assert denied(sandbox, repo, shell("npm i"), shell("pip install a")) == [False, False]


@pytest.mark.parametrize(
    ("rule", "wrong", "right"),
    [
        ("Never edit files in .github/workflows/", edit(".github/workflows/a.yml"), edit("a.yml")),
        ("Never edit src/schema.ts.", edit("src/schema.ts"), edit("src/cart.ts")),
        (
            "Never use `console.log` in src/.",
            edit("src/a.ts", "console.log(1)"),
            edit("scripts/a.ts", "console.log(1)"),
        ),
        ("Run `pnpm test` before `git commit`.", shell("git commit -m a"), shell("git push")),
    ],
)
def test_a_rule_as_people_word_it_denies_the_wrong_call_only(sandbox, repo, rule, wrong, right):
    sandbox.run("enforce", rule, "--yes", cwd=repo)
    assert denied(sandbox, repo, edit("notes.txt"), right, wrong) == [False, False, True]


def test_a_command_that_is_forbidden_in_one_folder_gets_no_hook(sandbox, repo):
    refused = sandbox.run("enforce", "Never run `rm` in src/.", "--yes", cwd=repo, status=1)
    assert "No hook can enforce" in refused.stderr


def test_a_lesson_in_words_gets_the_predicate_of_its_hook(sandbox, repo):
    sandbox.run("create", "Run `make check` before committing.", cwd=repo)
    sandbox.run("enforce", "run-make-check", "--yes", cwd=repo)
    sandbox.store_session(repo, [typed("commit"), edit("a.py"), shell("git commit")])
    assert "git commit" in sandbox.run("backtest", "run-make-check", cwd=repo).stdout
