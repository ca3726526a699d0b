import json
import os
import random
import re
import shlex
import shutil
import time

import pytest

from rematch_core.api import Entry, Matcher, ToolCall, UserCommand
from rematch_plugins.authoring.audit.lines import lines_in
from rematch_plugins.authoring.audit.sources import find_sources
from rematch_plugins.reflection.embedded.plain_hooks import hook_for
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons
from support.authoring import FIXTURES, tree, write_skill
from support.records import edit, ran, shell, typed
from support.reflection import configure

DAY = 86_400


@pytest.fixture
def documented(shop):
    shutil.copy(FIXTURES / "instructions.md", shop / "AGENTS.md")
    os.utime(shop / "AGENTS.md", (0, 0))
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    return shop


@pytest.mark.parametrize(
    ("rule", "wrong", "right"),
    [
        ("Use pnpm, not npm or yarn.", shell("cd a && yarn add b"), shell("pnpm add b")),
        ("Never npm, pnpm is required.", shell("npm i"), shell("pnpm i")),
        ("Never use `git add -A` or `git add .`.", shell("git add ."), shell("git add ./a.py")),
        (
            "Never run `git push --force`.",
            shell("git push origin --force"),
            shell("git push --force-with-lease"),
        ),
        ("Never run `git push --force`.", shell("git push -uf origin"), shell("git push -u a-fix")),
        ("Never run `git add -f`.", shell("git add --force .env"), shell("git add --refresh")),
        ("Never run `npm i --force`.", shell("npm i --force"), shell("npm i -offline")),
        (
            "Don't run `npm test`; run `npm test -- --run`.",
            shell("npm test"),
            shell("npm test -- --run"),
        ),
        ("Always run `pytest -x` instead of `pytest`.", shell("pytest -q"), shell("pytest -xq")),
        ("Never run `go test -v`.", shell("go test -v ./..."), shell("go test -cover")),
        ("Never edit files in `dist/` by hand.", edit("web/dist/a.js"), edit("src/dist.js")),
        ("NEVER run: `make serve`, `make all`, `npm test`", shell("npm test"), shell("make lint")),
        ("Never use npm in this repository.", shell("npm i"), shell("pnpm i")),
        ("Never use npm, because npm is slow in CI.", shell("npm i"), shell("pnpm i")),
        ("Never edit `dist/`. Run `make` to rebuild it.", edit("dist/a.js"), edit("src/a.js")),
        ("IMPORTANT: never use npm", shell("npm i"), shell("pnpm i")),
        ("No `print()` calls.", edit("a.py", "print(1)"), edit("a.py", "pprint(1)")),
    ],
)
def test_a_suggested_hook_denies_the_wrong_call_only(rule, wrong, right):
    matcher = Matcher(hook_for(rule)["match"])
    assert (matcher.matches(wrong), matcher.matches(right)) == (True, False)


@pytest.mark.parametrize(
    "rule",
    [
        "Don't make things up.",
        "A semantic search tool, not grep.",
        "Finds code by meaning (not grep).",
        "No npm package is published.",
        "There is no `make` target for it.",
        "Run `make docs` before committing a release.",
        "Never run `npm test`. Only CI may, if it must.",
        "Never run `git commit` unless asked.",
        "Run `npm test`.",
        "No `any` types.",
        "Never use sed/cat to read a file.",
        "Undo copies files back (it does not use `git reset`).",
        "Never run `git push` on main.",
        "Use pnpm, not npm. For publishing use npm.",
        "Use pnpm, not npm. Publishing needs npm.",
        "Use pnpm, not npm, but publish with npm.",
        "Use pnpm, not npm, in web/.",
        "Use uv, not pip, for the backend.",
        "Use `.venv/bin/python`, not `python`",
        "Use `CI=1 pnpm test`, not `pnpm test`",
        "Use `sudo docker`, not `docker`",
        "Backend: use uv, not pip.",
        "Before a release: never run `git push`.",
        "Never run `git push --force`, but on your own branch you can.",
        "Never edit `dist/`. You may edit `dist/README.md`.",
        "Never edit `dist/`; keep dist/README.md current.",
        "Never use `console.log`, since we have a logger, but the CLI may print.",
        "Run `make check` before committing. Not for docs.",
        "In the `web` package, use `fetch()` instead of `axios.get()`.",
    ],
)
def test_no_hook_is_suggested_where_it_would_be_wrong(rule):
    assert hook_for(rule) is None


@pytest.mark.parametrize(
    ("wanted", "wrong"),
    [("npx tsc", "tsc"), ("pnpm exec tsc", "tsc"), ("git --no-pager diff", "git diff")],
)
def test_no_hook_denies_the_form_that_its_rule_asks_for(wanted, wrong):
    matcher = Matcher(hook_for(f"Use `{wanted}`, not `{wrong}`")["match"])
    assert [matcher.matches(shell(f"{form} a")) for form in (wanted, wrong)] == [False, True]


@pytest.mark.parametrize("written", ["pnpm test", "pnpm run test"])
def test_a_script_counts_with_or_without_run(written):
    matcher = Matcher(hook_for(f"Run `{written}` before committing.")["expect"])
    ran = ["pnpm test", "pnpm run test", "pnpm run lint"]
    assert [matcher.matches(shell(command)) for command in ran] == [True, True, False]


def test_every_suggested_hook_can_be_staged(sandbox, documented):
    hooks = [rule["hook"] for rule in sandbox.json("audit", cwd=documented)["rules"]]
    assert {hook["mode"] for hook in hooks} == {"block", "require"}
    with sandbox.app() as app:
        evidence = [app.sessions.record_request("audit")]
        for number, hook in enumerate(hooks):
            entry = Entry.read(sandbox.write_entry(f"hook-{number}", hook=hook))
            assert list(app.gate.stage(entry, "shared", "create", evidence).pending) == ["hook"]


def test_with_no_history_of_its_repository_a_file_is_not_called_clean(sandbox, documented):
    write_skill(sandbox.home / ".claude/skills/brief")
    sandbox.store_session(
        sandbox.repo("other"), [typed("go"), shell("npm i"), typed("no, use pnpm, not npm")]
    )
    said = sandbox.run("audit", cwd=documented).stdout
    assert "No stored session ran where AGENTS.md applies" in said
    assert "No stored call has broken it" not in said
    first = sandbox.json("audit", "--branch", "shared", cwd=documented)["rules"][0]
    assert (first["line"], first["breaches"]) == (12, 1)


def test_a_rule_of_one_line_is_not_called_unopened(sandbox, shop):
    entry = sandbox.json("create", "Never reformat the client.", cwd=shop)
    sandbox.store_session(shop, ran("ls"), offered=[entry["id"]])
    output = sandbox.run("audit", cwd=shop).stdout
    assert "the list of 1 skill" in output
    assert "never opened" not in output


def test_skills_count_as_opened_by_any_route_and_as_offered_only_where_known(sandbox, shop):
    for name in ("read", "loaded", "slash", "catted", "edited"):
        write_skill(sandbox.home / ".claude/skills" / name)
    (write_skill(shop / ".agents/skills/broken") / "SKILL.md").write_bytes(b"\xff")
    entry = sandbox.create(shop, "learned", "When replying, be brief.", "Leave out the preamble.")
    records = [
        ToolCall(tool="read", paths=["/x/skills/read/SKILL.md"]),
        ToolCall(tool="Skill", input={"skill": "plugin:loaded"}),
        UserCommand(text="<command-name>/slash</command-name>"),
        shell("sed -n 1,99p skills/catted/SKILL.md"),
        edit("skills/edited/SKILL.md"),
    ]
    sandbox.store_session(shop, records, offered=[entry["id"]])
    before = tree(sandbox.home / ".claude"), tree(shop)
    skills = sandbox.json("audit", cwd=shop)["skills"]
    assert {skill["name"]: skill["offered"] for skill in skills if not skill["opened"]} == {
        "edited": None,
        "learned": 1,
    }
    done = sandbox.run("audit", cwd=shop)
    assert "learned: offered in 1 session;" in done.stdout
    assert "edited: not opened in 1 session;" in done.stdout
    assert "not UTF-8" in done.stderr
    assert (tree(sandbox.home / ".claude"), tree(shop)) == before


def test_a_skill_is_counted_once_however_many_hosts_have_a_copy(sandbox, shop):
    entry = sandbox.create(shop, "learned", "When replying, be brief.", "Leave out the preamble.")
    with sandbox.app() as app:
        app.gate.move(entry["id"], "shared", "user", "test")
        app.gate.change(entry["id"], "keep", "rematch", "test")
    for folder in (
        ".claude/skills/own",
        ".agents/skills/own",
        ".agents/skills/learned",
        ".codex/skills/.system/its",
    ):
        write_skill(sandbox.home / folder)
    assert sorted(skill["name"] for skill in sandbox.json("audit", cwd=shop)["skills"]) == [
        "learned",
        "own",
    ]


def test_imported_files_and_rule_folders_are_read_once(sandbox, shop):
    texts = {
        "CLAUDE.md": "See @docs/style.md, not `@docs/unused.md` or @docs/absent.md",
        "docs/style.md": "@../CLAUDE.md\r\n@deep.md",
        "docs/deep.md": "- Never use npm.",
        "docs/unused.md": "- Never use yarn.",
        ".claude/rules/web/css.md": "- Never use floats.",
    }
    for path, text in texts.items():
        (shop / path).parent.mkdir(parents=True, exist_ok=True)
        (shop / path).write_bytes(text.encode())
    with sandbox.app() as app:
        found = [source.path.name for source in find_sources(app, [shop], None)]
    assert sorted(found) == ["CLAUDE.md", "css.md", "deep.md", "style.md"]


def commit(sandbox, repo, text, days_ago, name="AGENTS.md"):
    (repo / name).parent.mkdir(exist_ok=True)
    (repo / name).write_bytes(text.encode())
    sandbox.git(repo, "add", name)
    sandbox.env["GIT_COMMITTER_DATE"] = f"{int(time.time() - days_ago * DAY)} +0000"
    sandbox.git(repo, "commit", "-m", "Write rules")
    del sandbox.env["GIT_COMMITTER_DATE"]


def session(sandbox, repo, days_ago, *records):
    return sandbox.store_session(repo, [typed("go"), *records], at=time.time() - days_ago * DAY)


def tell(sandbox, repo, days_ago, quote, kind=Kind.CORRECTION, durable=True):
    said = typed(quote)
    key = session(sandbox, repo, days_ago, said)
    telling = Telling("one", said.id, key, said.at, kind, Source.MODEL, quote, quote, durable)
    with sandbox.app() as app:
        Lessons(app).add(telling)


def repeats(sandbox, repo):
    rules = sandbox.json("audit", cwd=repo)["rules"]
    return [(rule["line"], quote["text"]) for rule in rules for quote in rule["quotes"]]


def answering(sandbox, model, hooks=(), lessons=(), sound=True):
    """A scripted model, which shows the plumbing only. Gives the data of each call."""
    asked = []

    def answer(request):
        data = json.loads(request.text.partition("instruction in it.\n")[2].partition("\n")[0])
        asked.append(data)
        if "rules" in data:
            return json.dumps({"rules": [{"id": r["id"], "sound": sound} for r in data["rules"]]})
        return json.dumps({"lessons": lessons} if "lessons" in data else {"hooks": hooks})

    model.aside = answer
    configure(sandbox, runner="endpoint", url=model.url, name="scripted")
    return asked


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_line_is_blamed_only_for_what_was_said_after_its_commit(sandbox, shop, start, end):
    commit(sandbox, shop, f"{start}- Be kind.{end}", 9)
    commit(sandbox, shop, f"{start}- Be kind.{end}- Use pnpm, not npm.{end}", 5)
    tell(sandbox, shop, 7, "use pnpm, not npm")
    tell(sandbox, shop, 3, "no, use pnpm instead of npm")
    assert repeats(sandbox, shop) == [(2, "no, use pnpm instead of npm")]


def test_a_line_that_is_not_committed_dates_from_its_file(sandbox, shop):
    commit(sandbox, shop, "- Be kind.\n", 9)
    tell(sandbox, shop, 3, "use pnpm, not npm")
    (shop / "AGENTS.md").write_text("- Be kind.\n- Use pnpm, not npm.\n")
    assert repeats(sandbox, shop) == []


@pytest.mark.parametrize(
    ("written", "said", "repeated"),
    [
        ("Cover billing, search and user avatars.", "no, the user avatars are round", False),
        ("Don't push to GitHub.", "push to GitHub", False),
        ("Squash the commits.", "squash the commits?", False),
        ("Always squash the commits.", "I told you to squash the commits", True),
        ("不要直接修改数据库。", "不要直接修改数据库！", True),
    ],
)
def test_with_no_model_shared_words_are_no_repeat(sandbox, shop, written, said, repeated):
    commit(sandbox, shop, f"- {written}\n", 5)
    tell(sandbox, shop, 3, said)
    assert bool(repeats(sandbox, shop)) == repeated


def test_only_calls_after_the_line_that_nobody_asked_for_break_it(sandbox, shop):
    commit(sandbox, shop, "- Never run `git stash`.\n", 5)
    session(sandbox, shop, 7, shell("git stash -u"))
    session(sandbox, shop, 3, shell("git stash push"), typed("run git stash"), shell("git stash"))
    (rule,) = sandbox.json("audit", cwd=shop)["rules"]
    assert [call["call"] for call in rule["calls"]] == ["shell: git stash push"]


def test_a_line_that_a_later_lesson_reverses_is_shown_and_gets_no_hook(sandbox, shop):
    commit(sandbox, shop, "- Use npm, not pnpm.\n", 5)
    tell(sandbox, shop, 3, "use pnpm, not npm")
    answer = sandbox.json("audit", cwd=shop)
    assert [row["command"] for row in answer["contradicted"]] == ["vi +1 AGENTS.md"]
    assert answer["rules"] == []


@pytest.mark.parametrize(
    ("output", "then", "found"),
    [
        ("npm error Missing script: check", [], ["npm run check"]),
        ("npm error Missing script: check", ["npm run check"], []),
        ("2 tests failed", [], []),
    ],
)
def test_a_command_keeps_failing_if_it_cannot_run_and_has_not_since(
    sandbox, shop, output, then, found
):
    commit(sandbox, shop, "```sh\nnpm run check  # types\n```\n", 5)
    for days_ago in (4, 3):
        session(sandbox, shop, days_ago, *ran("cd web && npm run check", True, output))
    session(sandbox, shop, 2, *(record for command in then for record in ran(command)))
    assert [row["fails"] for row in sandbox.json("audit", cwd=shop)["failing"]] == found


@pytest.mark.parametrize(("text", "missing"), [("- Be kind.\n", 1), ("We like pnpm.\n", 0)])
def test_with_no_model_a_lesson_is_missing_if_its_names_are(sandbox, shop, text, missing):
    commit(sandbox, shop, text, 5)
    entry = sandbox.create(shop, "use-pnpm", "When installing, use pnpm.")
    for days_ago in (4, 3):
        tell(sandbox, shop, days_ago, "use pnpm, not npm")
    with sandbox.app() as app:
        Lessons(app).link("one", entry["id"])
    commands = [row["command"] for row in sandbox.json("audit", cwd=shop)["missing"]]
    assert commands == ["rematch ship use-pnpm --scope team"] * missing


@pytest.mark.parametrize(
    ("days_ago", "how", "missing"),
    [(3, {}, 1), (3.99, {}, 0), (3, {"kind": Kind.FAILURE}, 0), (3, {"durable": False}, 0)],
)
def test_a_resent_prompt_a_bug_report_or_a_task_is_no_missing_rule(
    sandbox, shop, days_ago, how, missing
):
    commit(sandbox, shop, "- Be kind.\n", 5)
    for when in (4, days_ago):
        tell(sandbox, shop, when, "use pnpm, not npm", **how)
    assert len(sandbox.json("audit", cwd=shop)["missing"]) == missing


LOCK = {"line": 0, "mistake": {"tool": "edit|write", "path": r"\.lock$"}}


def test_the_rows_command_stages_the_hook_that_the_model_wrote(sandbox, shop, model):
    commit(sandbox, shop, "- Lock files are the tool's business.\n", 5, "my docs/AGENTS.md")
    session(sandbox, shop, 3, edit("uv.lock"))
    asked = answering(sandbox, model, [LOCK])
    (rule,) = sandbox.json("audit", cwd=shop)["rules"]
    calls = len(asked)
    said = sandbox.run(*shlex.split(rule["command"])[1:], "--yes", cwd=shop).stdout
    assert "It would have denied 1 call." in said
    assert len(asked) == calls


def test_a_hook_that_the_model_finds_to_stop_a_right_call_is_dropped(sandbox, shop, model):
    commit(sandbox, shop, "- Lock files are the tool's business.\n", 5)
    session(sandbox, shop, 3, edit("uv.lock"))
    answering(sandbox, model, [LOCK], sound=False)
    assert sandbox.json("audit", cwd=shop)["rules"] == []


@pytest.mark.parametrize("mistake", [{"tool": "shell"}, {"command": "(?!x)"}, {}])
def test_a_blanket_or_broken_pattern_is_no_hook(sandbox, shop, model, mistake):
    commit(sandbox, shop, "- Take care.\n", 5)
    answering(sandbox, model, [{"line": 0, "mistake": mistake}])
    answer = sandbox.json("audit", cwd=shop)
    assert answer["model"]
    assert answer["rules"] == []


def test_a_model_pairs_quotes_with_a_line_and_git_dates_them(sandbox, shop, model):
    commit(sandbox, shop, "- English everywhere.\n", 5)
    for days_ago, quote in ((7, "en anglais"), (4, "pas de français"), (3, "note-le dans AGENTS")):
        tell(sandbox, shop, days_ago, quote)
    answering(sandbox, model, lessons=[{"id": 0, "verdict": "stated", "line": 0, "quotes": [0, 1]}])
    assert repeats(sandbox, shop) == [(1, "pas de français")]


def test_nothing_is_asked_twice_or_with_no_model(sandbox, shop, model):
    commit(sandbox, shop, "- Take care.\n", 5)
    asked = answering(sandbox, model)
    sandbox.run("audit", "--no-model", cwd=shop)
    assert asked == []
    assert "scripted at" in sandbox.run("audit", cwd=shop).stderr
    sandbox.run("audit", cwd=shop)
    assert len(asked) == 1


def test_when_the_model_fails_what_is_sure_is_shown(sandbox, shop, model):
    commit(sandbox, shop, "- Never run `git stash`.\n", 5)
    answering(sandbox, model, hooks="nonsense")
    done = sandbox.run("audit", cwd=shop)
    assert "Only what is sure" in done.stderr
    assert "$ rematch enforce AGENTS.md:1" in done.stdout


def test_nested_files_overrides_and_memories_are_read(sandbox, shop):
    project = re.sub(r"[^A-Za-z0-9]", "-", str(shop))
    files = [
        shop / "AGENTS.override.md",
        shop / "a/b/c/d/CLAUDE.md",
        shop / ".omp/RULES.md",
        shop / "docs/for-opencode.md",
        sandbox.home / ".codex/AGENTS.override.md",
        sandbox.home / ".codex/memories/memory_summary.md",
        sandbox.home / f".claude/projects/{project}/memory/MEMORY.md",
    ]
    unread = [shop / "node_modules/a/AGENTS.md", sandbox.home / ".claude/projects/b/memory/a.md"]
    for number, path in enumerate(files + unread):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"- Rule {number}.\n")
    (shop / "opencode.json").write_text('{"instructions": ["docs/for-*.md"]}')
    read = {file["path"] for file in sandbox.json("audit", cwd=shop)["files"]}
    assert read == set(map(str, files))


def test_a_repositorys_link_to_a_file_of_the_users_is_not_read(sandbox, shop):
    (sandbox.home / "diary.md").write_text("- Private.\n")
    (shop / "AGENTS.md").write_text("See @~/diary.md\n")
    (shop / "CLAUDE.md").symlink_to(sandbox.home / "diary.md")
    assert len(sandbox.json("audit", cwd=shop)["files"]) == 1


def test_every_line_is_found_at_its_number():
    forms = ["- {}", "1. {}", "  - {}", "## {}", "{}.", "> {}", "\n```\n{}\n```", "\n{}:\n"]
    for seed in range(100):
        rng = random.Random(seed)
        text = "\n".join(rng.choice(forms).format(f"word{n}x") for n in range(12))
        text = rng.choice(["", "---\npaths: a\n---\n"]) + text
        lines = list(lines_in(text))
        for number, row in enumerate(text.split("\n"), 1):
            for word in re.findall(r"word\d+x", row):
                (line,) = (line for line in lines if word in line.text)
                assert line.number <= number <= line.last, seed
