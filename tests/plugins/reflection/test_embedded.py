import pytest

from rematch_core.api import Matcher, exchanges, find_project
from rematch_plugins.counting.rivals import Rivals
from rematch_plugins.reflection.embedded.editor import edit as embedded_edit
from rematch_plugins.reflection.embedded.exceptions import permits
from rematch_plugins.reflection.embedded.sentences import whole_sentences
from rematch_plugins.reflection.lineage import same_lessons
from support.records import NO_NPM, edit, shell, typed, work


class EmptyLibrary:
    def entries(self, *branches):
        return []


def proposal_for(before, prompt, after=None):
    calls = [shell(call) if isinstance(call, str) else call for call in (before, after) if call]
    records = [typed("do it", id="1"), calls[0], typed(prompt, id="2"), *calls[1:]]
    answer = embedded_edit(EmptyLibrary(), "branch", list(exchanges(records))[1])
    return answer and answer.proposal


def teach(sandbox, repo, wrong, prompt, right, **options):
    sandbox.store_session(
        repo, [typed("do it"), shell(wrong), typed(prompt), shell(right)], **options
    )
    return work(sandbox, "reflect")


@pytest.mark.parametrize(
    ("wrong", "prompt", "right", "name"),
    [
        ("npm install a", "no, use pnpm here, not npm", "pnpm add a", "use-pnpm"),
        ("cd web && npm i", "Use pnpm instead of npm.", "pnpm i", "use-pnpm"),
        ("npm i", "Don’t use npm in this repo — we use pnpm", "pnpm i", "use-pnpm"),
        ("npm i", "pnpm, not npm!", "pnpm i", "use-pnpm"),
        ("npm i", "Why did you use npm? We use pnpm here.", "pnpm i", "use-pnpm"),
        ("npm i", "never use npm, always use bun", "bun i", "use-bun"),
        ("npm i", "NO. USE YARN, NOT NPM", "yarn add a", "use-yarn"),
        ("npm i", "stop using npm. this project uses pnpm", "pnpm i", "use-pnpm"),
        ("pip install a", "please use uv rather than pip", "uv add a", "use-uv"),
        ("python3 -m pip install a", "we use uv, not pip", "uv pip install a", "use-uv"),
        ("pip3 install a", "use poetry, not pip. It's faster.", "poetry add a", "use-poetry"),
        ("pip install a", "this repo uses uv", "uv add a", "use-uv"),
        ("grep -r x .", "prefer rg over grep", "rg x", "use-rg"),
        ("python a.py", "use python3, not python", "python3 a.py", "use-python3"),
        ("pytest -q", "run `make test` instead of `pytest`", "make test", "use-make-test"),
        ("pytest -q", "no, run the tests with tox, not pytest", "tox", "use-tox"),
        (
            "git checkout -b a",
            "use git switch instead of git checkout",
            "git switch -c a",
            "use-git-switch",
        ),
        (
            "docker-compose up",
            "use docker compose, not docker-compose",
            "docker compose up",
            "use-docker-compose",
        ),
        (
            "npm test",
            "use `npm test -- --run`, not `npm test`",
            "npm test -- --run",
            "use-npm-test-run",
        ),
        ("gradle build", "use ./gradlew, not gradle", "./gradlew build", "use-gradlew"),
        ("frobnicate a", "use wibble, not frobnicate", "wibble a", "use-wibble"),
        ("git stash", "never run git stash", "git status", "avoid-git-stash"),
        (
            "pytest",
            "use `python -m pytest`, not `pytest`",
            "python -m pytest",
            "use-python-m-pytest",
        ),
        ("pip install a", "use pip3, not pip", "pip3 install a", "use-pip3"),
        ("npm i", "use pnpm, not npm, because the lockfile breaks", "pnpm i", "use-pnpm"),
        ("npm i", "I told you to use pnpm not npm", "pnpm i", "use-pnpm"),
        ("npm i", "in this repo we use pnpm instead of npm", "pnpm i", "use-pnpm"),
        ("npm i", "You should be using pnpm, not npm", "pnpm i", "use-pnpm"),
        ("npm i", "stop - use yarn instead of npm please", "yarn", "use-yarn"),
        ("cat a", "always use bat, never cat", "bat a", "use-bat"),
        ("npm i", "npmじゃなくてpnpmを使って", "pnpm i", "use-pnpm"),
        ("npm i", "不要用 npm，用 pnpm", "pnpm i", "use-pnpm"),
        ("npm i", "usa pnpm en vez de npm", "pnpm i", "use-pnpm"),
        ("npm i", "nutze pnpm statt npm", "pnpm i", "use-pnpm"),
    ],
)
def test_an_explicit_rule_that_the_trace_bears_out_is_proposed(wrong, prompt, right, name):
    proposal = proposal_for(wrong, prompt, right)
    assert proposal.name == name
    when, mistake = (Matcher(spec.model_dump()) for spec in (proposal.when, proposal.mistake))
    assert (mistake.matches(shell(wrong)), mistake.matches(shell(right))) == (True, False)
    assert (when.matches(shell(wrong)), when.matches(shell(right))) == (True, True)
    assert not when.matches(shell("echo 'npm i'"))
    assert proposal.description == prompt.removeprefix("Why did you use npm? ")


CONDITIONAL = [
    ("git push origin main", "never git push to main", "git status"),
    ("git push", "never run git push, except to your own fork", "ls"),
    ("pnpm publish", "use npm, not pnpm, for publishing", "npm publish"),
    ("pnpm publish", "for publishing, use npm, not pnpm", "npm publish"),
    ("pnpm publish", "use npm to publish", "npm publish"),
    ("pip3 install a", "use poetry for dependencies, not pip", "poetry add a"),
    ("npm i", "use pnpm locally, not npm", "pnpm i"),
    ("npm i", "use pnpm, not npm, except in CI", "pnpm i"),
    ("npm i", "Use pnpm, not npm. Publishing is different.", "pnpm i"),
    ("npm i", "use pnpm, not npm, that's the frontend rule", "pnpm i"),
    ("npm i", "use pnpm, not npm (the docs site aside)", "pnpm i"),
    ("npm i", "use pnpm, not npm, because it's faster in CI", "pnpm i"),
    ("npm i", "use pnpm, not npm, and never commit the lockfile", "pnpm i"),
    ("pnpm publish", "公開にはpnpmじゃなくてnpmを使って", "npm publish"),
    ("pnpm publish", "不要用 pnpm，发布时用 npm", "npm publish"),
]


@pytest.mark.parametrize("lead", ["", "remember: "])
@pytest.mark.parametrize(("wrong", "words", "right"), CONDITIONAL)
def test_a_rule_with_a_condition_keeps_every_word_and_gets_no_predicate(wrong, words, right, lead):
    proposal = proposal_for(wrong, lead + words, right)
    assert (proposal.description, proposal.laws) == (words, [])
    assert proposal.when.always
    assert proposal.mistake is None


@pytest.mark.parametrize(
    ("wrong", "words", "right"), [*CONDITIONAL[:3], ("npm i", "I told you to use pnpm not npm", "")]
)
def test_a_rule_goes_live_in_the_users_words(sandbox, shop, wrong, words, right):
    (state,) = teach(sandbox, shop, wrong, words, right or "pnpm i").values()
    assert offered(sandbox) == {state.name: (words, bool(not right))}


def offered(sandbox):
    """Each live entry's trigger line, and whether it has a mistake."""
    with sandbox.app() as app:
        reports = {
            s.name: app.library.report(s, s.live.revision) for s in app.library.entries() if s.live
        }
    return {name: (report.description, bool(report.mistake)) for name, report in reports.items()}


def test_the_task_after_a_rule_is_not_stored():
    assert (
        proposal_for("npm i", "Use pnpm, not npm. Now add lodash to the app.", "pnpm i").description
        == "Use pnpm, not npm."
    )


def test_a_long_rule_is_not_cut_short_of_its_exception():
    words = "never touch " + "the old billing code, " * 25 + "except to fix a crash"
    assert proposal_for("ls", f"remember: {words}").description == words


@pytest.mark.parametrize(
    "exception",
    [
        "use npm, not pnpm, for publishing",
        "use `npm publish`, not `pnpm publish`",
        "use npm publish, not pnpm",
        "remember: npm is fine for publishing",
        "remember: when publishing use npm",
        "remember: use pnpm, not npm, except for publishing",
    ],
)
def test_an_exception_narrows_its_rule_once(sandbox, shop, exception):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    for _ in range(2):
        teach(sandbox, shop, "pnpm publish", exception, "npm publish")
    assert offered(sandbox) == {
        "use-pnpm": (f"use pnpm, not npm. {exception.removeprefix('remember: ')}", False)
    }


def test_an_exception_that_is_read_first_is_no_mistake_against_its_rule(sandbox, shop):
    teach(sandbox, shop, "pnpm publish", "use npm, not pnpm, for publishing", "npm publish", at=2e9)
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i", at=1e9)
    assert set(offered(sandbox).values()) == {
        ("use pnpm, not npm", False),
        ("use npm, not pnpm, for publishing", False),
    }


def test_an_exception_to_a_pinned_rule_is_stored_beside_it(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    sandbox.run("library", "pin", "use-pnpm")
    teach(sandbox, shop, "pnpm publish", "use npm, not pnpm, for publishing", "npm publish")
    assert {line for line, _ in offered(sandbox).values()} == {
        "use pnpm, not npm",
        "use npm, not pnpm, for publishing",
    }


def test_an_exception_withdraws_the_hook_that_would_deny_it(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    sandbox.create(shop, "no-npm", kind="hook", enforces="use-pnpm", hook=NO_NPM)
    states = teach(
        sandbox, shop, "pnpm publish", "use npm, not pnpm, for publishing", "npm publish"
    )
    assert {name: states[name].status for name in ("use-pnpm", "no-npm")} == {
        "use-pnpm": "provisional",
        "no-npm": "retired",
    }


def test_two_wordings_of_a_rule_are_one_lesson_and_its_reverse_is_a_rival(sandbox):
    teach(sandbox, sandbox.repo("a"), "npm i", "I told you to use pnpm not npm", "pnpm i")
    teach(sandbox, sandbox.repo("b"), "npm i", "stop using npm. this project uses pnpm", "pnpm i")
    teach(sandbox, sandbox.repo("c"), "pnpm i", "nutze npm statt pnpm", "npm i")
    with sandbox.app() as app:
        first, second, reverse = states = app.library.entries()
        assert same_lessons(app, states) == [[first, second], [reverse]]
        assert Rivals(app, states).of(first) == [reverse]


@pytest.mark.parametrize(
    ("words", "program", "permitted"),
    [
        ("Use Python type hints.", "python", False),
        ("use python 3.12", "python", False),
        ("Use Docker multi-stage builds.", "docker", False),
        ("Use npm trusted publishing.", "npm", False),
        ("use npm for publishing", "npm", True),
        ("use npm when publishing packages", "npm", True),
        ("use npm publish for releases", "npm", True),
        ("use python scripts/build.py", "python", True),
        ("use `docker images` to list them", "docker", True),
    ],
)
def test_a_rule_about_a_programs_subject_permits_no_call(words, program, permitted):
    assert permits(words, program) is permitted


def test_a_narrower_prohibition_is_no_exception(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    teach(sandbox, shop, "npm i", "remember: never use npm in CI", "pnpm i")
    assert offered(sandbox)["use-pnpm"] == ("use pnpm, not npm", True)


@pytest.mark.parametrize(
    ("before", "prompt"),
    [
        ("ls", "use pnpm, not npm"),
        ('echo "npm install"', "use pnpm, not npm"),
        ("npm i", "should we use pnpm instead of npm?"),
        ("npm i", "use pnpm instead of npm for now"),
        ("npm i", "maybe use pnpm, not npm"),
        ("npm i", "don't use pnpm instead of npm"),
        ("npm i", "use npm, not pnpm"),
        ("npm i", "use common sense, not npm"),
        ("npm i", "compare npm with pnpm"),
        ("npm i", "now make it work with yarn too"),
        ("npm i", "add a section on how to use pnpm"),
        ("npm i", "the docs say use pnpm, not npm"),
        ("grep -r x .", "run rg to check"),
        ("pytest", "run tox"),
        ("make build", "just use the default"),
        ("make build", "use just the first file"),
        ("git commit -m x", "don't run git commit yet"),
        ("pytest", "don't run pytest"),
        ("git status", "use the other branch, not git"),
        ("find . -name x", "use the search box to find it"),
        ("npm i", "they use pnpm instead of npm"),
        ("npm i", "in the other repo, we use pnpm, not npm"),
        ("npm i", "update the Dockerfile to use pnpm instead of npm"),
        ("npm i", "use pnpm instead of npm in the Dockerfile"),
        ("npm i", "use pnpm for this package, not npm"),
        ("npm i", 'change the heading to "use pnpm, not npm"'),
        ("cat a.log", "use `tail`, not `cat`"),
        ("npm run dev", "run `npm run build`, not `npm run dev`"),
        ("pytest tests/a.py", "use `pytest tests/b.py`, not `pytest tests/a.py`"),
        ("pnpm publish", "Publish the package. Use npm, not pnpm."),
        ("npm i", "Use pnpm, not npm. Publishing excluded."),
        ("npm i", "use pnpm, not npm, and add lodash"),
        ("npm i", "Review: " + "word " * 100 + "use pnpm, not npm"),
    ],
)
def test_anything_less_plain_is_left_alone(before, prompt):
    assert proposal_for(before, prompt) is None


def test_a_rule_about_code_needs_to_be_stated_as_lasting():
    before = edit("a.py", "os.path.join(a)")
    after = edit("a.py", "pathlib.Path(a)")
    assert proposal_for(before, "use pathlib, not os.path", after) is None
    mistake = Matcher(
        proposal_for(before, "always use pathlib, not os.path", after).mistake.model_dump()
    )
    assert [mistake.matches(call) for call in (before, after, edit("a.md", "os.path"))] == [
        True,
        False,
        False,
    ]


def test_an_opening_prompt_is_no_redirect_but_remember_always_is(sandbox, shop):
    sandbox.store_session(shop, [typed("use pnpm, not npm"), shell("npm i")])
    sandbox.store_session(shop, [typed("Remember: 提交信息用中文")])
    (state,) = work(sandbox, "reflect").values()
    assert state.status == "provisional"
    assert sandbox.json("library", "show", state.id)["description"] == "提交信息用中文"


def test_a_remembered_rule_that_fails_lint_is_held_and_not_offered(sandbox, shop):
    sandbox.store_session(shop, [typed("remember: the logs are in /home/someone/logs")])
    (state,) = work(sandbox, "reflect").values()
    assert (state.status, state.pending, state.live) == ("refused", ["text"], None)


def test_a_repeat_adds_evidence_and_a_reversal_supersedes(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    assert (
        len(teach(sandbox, shop, "npm i", "we use pnpm here", "pnpm i")["use-pnpm"].evidence) == 2
    )
    states = teach(sandbox, shop, "pnpm i", "use npm, not pnpm", "npm i")
    assert {name: state.status for name, state in states.items()} == {
        "use-pnpm": "retired",
        "use-npm": "provisional",
    }
    states = teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    assert [name for name, state in states.items() if state.live] == ["use-pnpm-2"]


def test_an_older_correction_does_not_overturn_a_newer_one(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i", at=2e9)
    assert list(teach(sandbox, shop, "pnpm i", "use npm, not pnpm", "npm i", at=1e9)) == [
        "use-pnpm"
    ]


def test_what_the_user_retired_is_not_proposed_again(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    sandbox.run("library", "retire", "use-pnpm")
    assert [
        s.status for s in teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i").values()
    ] == ["retired"]


def test_a_lesson_about_a_package_manager_depends_on_its_lockfile_if_there_is_one(sandbox, shop):
    for repo in (shop, sandbox.repo("bare")):
        teach(sandbox, repo, "npm i", "use pnpm, not npm", "pnpm i")
    with sandbox.app() as app:
        needs = [app.library.report(state).when.get("repo_has") for state in app.library.entries()]
    assert needs == [None, ["pnpm-lock.yaml"]]


def test_a_mistake_never_matches_the_command_that_was_asked_for():
    proposal = proposal_for(
        "python a.py", "use `.venv/bin/python`, not `python`", ".venv/bin/python a.py"
    )
    assert proposal.mistake is None or not Matcher(proposal.mistake.model_dump()).matches(
        shell(".venv/bin/python a")
    )


def test_a_prohibition_is_not_tied_to_every_shell_call():
    assert proposal_for("curl x", "never use curl").when.always


def test_a_remembered_rule_that_says_more_is_no_repeat_and_a_retired_one_can_be_asked_for_again(
    sandbox, shop
):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    for text in (
        "use pnpm, not npm",
        "use pnpm, not npm, and always pass --frozen-lockfile when installing in CI",
    ):
        sandbox.store_session(shop, [typed(f"remember: {text}")])
    states = work(sandbox, "reflect")
    assert sorted((len(state.evidence), state.status) for state in states.values())[1] == (
        2,
        "provisional",
    )
    sandbox.store_session(shop, [typed("remember: be brief")])
    work(sandbox, "reflect")
    sandbox.run("library", "retire", "be-brief")
    sandbox.store_session(shop, [typed("remember: be brief")])
    assert [state.status for state in work(sandbox, "reflect").values()].count("provisional") == 3


def test_two_uses_for_one_avoided_command_do_not_supersede_each_other(sandbox, shop):
    teach(sandbox, shop, "python a", "use uv, not python", "uv run a")
    states = teach(sandbox, shop, "python a", "use jq, not python", "jq . a")
    assert [state.status for state in states.values()] == ["provisional"] * 2


@pytest.mark.parametrize(
    ("prompt", "rule"),
    [
        ("Remember: be brief.\r\n\r\nNow fix the login.", "be brief."),
        ("remember: our rules:\n\n- a\n- b", "our rules:\n\n- a\n- b"),
        ("remember:\n\n" + "x" * 3000, "x" * 3000),
        ("do you remember: it", ""),
    ],
    ids=["task", "list", "long", "no rule"],
)
def test_a_remembered_rule_is_its_first_paragraph_whole(prompt, rule):
    assert typed(prompt).rule == rule


def test_entries_follow_a_repository_that_gains_a_remote(sandbox, shop):
    teach(sandbox, shop, "npm i", "use pnpm, not npm", "pnpm i")
    sandbox.git(shop, "remote", "add", "origin", "git@example.invalid:team/store.git")
    find_project.cache_clear()
    states = teach(sandbox, shop, "pnpm i", "use npm, not pnpm", "npm i")
    assert [(state.branch[:6], state.status) for state in states.values()] == [
        ("store-", "provisional"),
        ("store-", "retired"),
    ]


@pytest.mark.parametrize(
    "prompt",
    [
        "should we use pnpm, not npm",
        "sollten wir pnpm statt npm nutzen",
        "用 pnpm 而不是 npm 吗",
        "remember: do we use pnpm, not npm?",
        "> use pnpm, not npm",
        "```\nuse pnpm, not npm\n```",
        'The old wiki has "no, use pnpm here, not npm" in it.',
        "use pnpm, not npm, except for these:\n```\npublish\n```",
    ],
)
def test_a_question_or_a_paste_makes_no_rule(prompt):
    assert proposal_for("npm i", prompt, "pnpm i") is None


@pytest.mark.parametrize(
    "prompt", ["/fix use pnpm, not npm", "use pnpm, not npm\n" + "npm ERR! code 1\n" * 50]
)
def test_a_rule_beside_a_command_or_a_paste_is_stored_alone(prompt):
    assert proposal_for("npm i", prompt, "pnpm i").description == "use pnpm, not npm"


@pytest.mark.parametrize(
    ("prompt", "last"),
    [
        ("Never edit build/. Unless I ask you to.", "Never edit build/. Unless I ask you to."),
        ("You must not:\n- use yarn instead of deno", "You must not: use yarn instead of deno"),
        ("Two things:\n- fix it\n- use deno", "- use deno"),
    ],
)
def test_a_sentence_keeps_the_words_that_turn_or_limit_it(prompt, last):
    assert whole_sentences(prompt)[-1] == last
