import shutil
import time

import pytest

from rematch_core.api import Entry, Exchange, Matcher, ToolCall, UserCommand
from rematch_plugins.authoring.audit.hooks import hook_for
from rematch_plugins.authoring.audit.repeats import Repeats
from rematch_plugins.authoring.audit.rules import rules_in
from rematch_plugins.authoring.audit.sources import find_sources
from support.authoring import FIXTURES, tree, write_skill
from support.places import SHARED, needs_shared
from support.records import edit, shell, typed


@pytest.fixture
def documented(shop):
    shutil.copy(FIXTURES / "instructions.md", shop / "AGENTS.md")
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    return shop


def repeats(answer):
    return {quote["text"]: rule["text"] for rule in answer["rules"] for quote in rule["quotes"]}


def test_a_repeat_is_told_from_a_question_a_task_and_the_opposite(sandbox, documented):
    again = [
        "no, use pnpm, not npm",
        "I told you, don't push to github",
        "why did you remove the failing test?",
    ]
    others = [
        *(
            "use npm, not pnpm",
            "push it to GitHub",
            "do we need backward compatibility?",
            "remove the failing test",
        ),
        *(
            "the light theme is broken",
            "rebase on main please",
            "add a test for the parser",
            "read the config file",
        ),
    ]
    sandbox.store_session(documented, [typed("Don't push to GitHub"), *map(typed, again + others)])
    sandbox.store_session(
        documented, [typed("go"), typed("never edit files in dist by hand", human=False)]
    )
    sandbox.store_session(sandbox.repo("other"), [typed("go"), typed("never run git push --force")])
    answer = sandbox.json("audit", cwd=documented)
    assert sorted(repeats(answer)) == sorted(again)
    assert (len(answer["files"]), answer["sessions"]) == (1, 2)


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
        (
            "Don't run `npm test`; run `npm test -- --run`.",
            shell("npm test"),
            shell("npm test -- --run"),
        ),
        ("Never edit files in `dist/` by hand.", edit("web/dist/a.js"), edit("src/dist.js")),
        ("NEVER run: `make serve`, `make all`, `npm test`", shell("npm test"), shell("make lint")),
        ("Never use npm in this repository.", shell("npm i"), shell("pnpm i")),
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
        "Never run `git commit` unless asked.",
        "Run `npm test`.",
        "No `any` types.",
        "Never use sed/cat to read a file.",
        "Undo copies files back (it does not use `git reset`).",
        "Never run `git push` on main.",
        "In the `web` package, use `fetch()` instead of `axios.get()`.",
    ],
)
def test_no_hook_is_suggested_where_it_would_be_wrong(rule):
    assert hook_for(rule) is None


def test_every_suggested_hook_can_be_staged(sandbox, documented):
    hooks = [rule["hook"] for rule in sandbox.json("audit", cwd=documented)["rules"]]
    assert {hook["mode"] for hook in hooks} == {"block", "require"}
    with sandbox.app() as app:
        evidence = [app.sessions.record_request("audit")]
        for number, hook in enumerate(hooks):
            entry = Entry.read(sandbox.write_entry(f"hook-{number}", hook=hook))
            assert list(app.gate.stage(entry, "shared", "create", evidence).pending) == ["hook"]


def test_it_says_when_a_rule_is_newer_than_its_repeats(sandbox, documented):
    def is_newer():
        return "Not since this line was last changed" in sandbox.run("audit", cwd=documented).stdout

    sandbox.store_session(
        documented, [typed("go"), typed("no, use pnpm, not npm")], at=time.time() - 1000
    )
    sandbox.git(documented, "add", "AGENTS.md")
    assert not is_newer()
    sandbox.git(documented, "commit", "-m", "Add rules")
    assert is_newer()
    sandbox.store_session(documented, [typed("go"), typed("I said use pnpm, not npm")])
    assert not is_newer()


def test_with_no_history_of_its_repository_a_file_is_not_called_clean(sandbox, documented):
    write_skill(sandbox.home / ".claude/skills/brief")
    sandbox.store_session(
        sandbox.repo("other"), [typed("go"), shell("npm i"), typed("no, use pnpm, not npm")]
    )
    said = sandbox.run("audit", cwd=documented).stdout
    assert "No stored session ran where AGENTS.md applies" in said
    assert "None of" not in said
    assert "would have denied" not in said
    first = sandbox.json("audit", "--branch", "shared", cwd=documented)["rules"][0]
    assert (first["line"], first["repeated"], first["breaches"]) == (12, 1, 1)


@pytest.mark.parametrize(
    ("written", "said", "repeated"),
    [
        (
            "Release work: read [.agents/publish.md](.agents/publish.md).",
            "no, read docs/agents/theme.md",
            False,
        ),
        (
            "`make all`: run type checks, the linter and the bundler.",
            "no, it runs the type checks twice",
            False,
        ),
        (
            "Cover billing, search, user avatars, uploads, mail and exports.",
            "no, the user avatars are round",
            False,
        ),
        (
            "Then read README.md.",
            "have the prompt know to read the README.md for themes and colours",
            False,
        ),
        ("Only run `npx tsx cli.ts`.", "$ npx tsx cli.ts", False),
        ("Never edit `src/generated/schema.ts` by hand.", "don't edit schema.ts by hand", True),
        ("Always squash commits before merging.", "I told you to squash the commits", True),
        ("不要直接修改数据库。", "不要直接修改数据库！", True),
        ("本番環境にデプロイしないでください。", "本番環境にデプロイしないで", True),
    ],
)
def test_words_shared_by_chance_are_no_repeat(written, said, repeated):
    finder = Repeats(list(rules_in(f"- {written}", lists_too=True)), lambda *_, **__: 1.0)
    assert bool(finder.in_exchange(Exchange(typed(said), False, "", False, []))) == repeated


def test_skills_count_as_opened_by_any_route_and_as_offered_only_where_known(sandbox, shop):
    for name in ("read", "loaded", "slash", "catted", "edited"):
        write_skill(sandbox.home / ".claude/skills" / name)
    (write_skill(shop / ".agents/skills/broken") / "SKILL.md").write_bytes(b"\xff")
    entry = sandbox.create(shop, "learned", "When replying, be brief.")
    records = [
        ToolCall(tool="read", paths=["/x/skills/read/SKILL.md"]),
        ToolCall(tool="Skill", input={"skill": "plugin:loaded"}),
        UserCommand(text="<command-name>/slash</command-name>"),
        shell("sed -n 1,99p skills/catted/SKILL.md"),
        edit("skills/edited/SKILL.md"),
    ]
    sandbox.store_session(shop, records, offered=[entry["id"]])
    before = tree(sandbox.home), tree(shop)
    skills = sandbox.json("audit", cwd=shop)["skills"]
    assert {skill["name"]: skill["offered"] for skill in skills if not skill["opened"]} == {
        "edited": None,
        "learned": 1,
    }
    done = sandbox.run("audit", cwd=shop)
    assert "learned: offered in 1 session;" in done.stdout
    assert "edited: not opened in 1 session;" in done.stdout
    assert "not UTF-8" in done.stderr
    assert (tree(sandbox.home), tree(shop)) == before


def test_a_skill_is_counted_once_however_many_hosts_have_a_copy(sandbox, shop):
    entry = sandbox.create(shop, "learned", "When replying, be brief.")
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


@needs_shared
def test_on_real_histories_it_finds_the_repeated_rules_and_no_others(sandbox):
    sandbox.run("import", "--history", SHARED / "histories")
    answer = sandbox.json(
        "audit", shutil.copy(FIXTURES / "instructions.md", sandbox.folder / "AGENTS.md")
    )
    assert sorted(rule["line"] for rule in answer["rules"] if rule["repeated"]) == [19, 20, 21, 23]
    assert next(rule["breaches"] for rule in answer["rules"] if "git add" in rule["text"]) > 0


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
