"""What a session tells the user of their words. The model is scripted, so this shows plumbing."""

import json
import time
import uuid

import pytest

from rematch_core.api import Entry, Input, Reply, Runtime, Start, ToolCall, TurnEnd
from rematch_core.testing.conformance import NO_NPM
from support.reflection import PNPM, QUIET, configure, edit, on_endpoint, reflect, skills

CORRECTION = "no, that is wrong: " + QUIET


class Chat:
    """A live session whose worker runs in this process."""

    def __init__(self, sandbox, repo):
        self.sandbox = sandbox
        self.session = sandbox.live(repo)
        self.session.handle(Start())
        self.say("add left-pad")

    def say(self, text, human=True):
        typed = Input(id=uuid.uuid4().hex, text=text, human=human)
        self.session.handle(typed, Reply(text="Done."), TurnEnd(provider="acme", model="acme-1"))
        reflect(self.sandbox)
        return self.session.notices.take(attended=True)

    def denies(self, command):
        return bool(self.session.handle(ToolCall(tool="shell", command=command)).deny)


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr("rematch_core.session.wake.wake", lambda root: None)


@pytest.fixture
def chat(sandbox, shop):
    configure(sandbox, runner="none")
    return Chat(sandbox, shop)


@pytest.fixture
def hooked(sandbox, shop, chat):
    chat.say("remember: use pnpm, not npm")
    sandbox.create(shop, "no-npm", hook=NO_NPM, enforces="use-pnpm-not-npm", approve=True)
    return chat


@pytest.fixture
def reflector(sandbox, model):
    return on_endpoint(sandbox, model)


def test_a_saved_rule_is_told_once_and_not_again_at_the_next_start(sandbox, shop, chat):
    assert chat.say("remember: keep replies short") == (
        'rematch: saved "keep replies short". `forget: keep-replies-short` takes it back.'
    )
    assert chat.say("thank you") == ""
    assert sandbox.live(shop).digest.news(attended=True) == ""


def test_a_line_that_a_session_ended_too_soon_for_opens_the_next(sandbox, shop, chat):
    chat.session.handle(Input(id="last", text="remember: should tests be fast?"))
    reflect(sandbox)
    assert "it is a question" in sandbox.live(shop).digest.news(attended=True)


def test_a_rule_said_twice_is_known(chat):
    chat.say("remember: keep replies short")
    chat.say("go on")
    assert "already saved as keep-replies-short" in chat.say("remember: keep replies short")


def offered(chat):
    return sorted(entry.description for entry in chat.session.entries)


@pytest.mark.parametrize(
    "rules",
    [
        ("write the bindings in C++", "write the bindings in C#"),
        ("compare sizes with <", "compare sizes with <="),
        ("write ?? for defaults", "write || for defaults"),
        ("pass -v to curl", "pass -V to curl"),
    ],
)
def test_rules_that_differ_in_a_sign_are_two_rules(chat, rules):
    for rule in rules:
        chat.say(f"remember: {rule}")
    assert offered(chat) == sorted(rules)


@pytest.mark.parametrize(
    "rules",
    [
        ("compare with ==, not ===", "compare with ===, not =="),
        ("quote strings with ' not \"", "quote strings with \" not '"),
        ("always indent with tabs", "never indent with tabs"),
        ("never use npm", "use npm, not pnpm"),
        ("use npm, not pnpm", "never use npm"),
        ("use npm, not pnpm", "always use pnpm"),
        ("use npm, not pnpm", "we use pnpm here"),
        ("use npm, not pnpm", "use `pnpm` from now on"),
        ("don't squash commits", "squash commits", "Do not squash commits."),
    ],
)
def test_a_rule_that_is_turned_round_replaces_the_earlier(chat, rules):
    for rule in rules:
        chat.say(f"remember: {rule}")
    assert offered(chat) == [rules[-1]]


@pytest.mark.parametrize(
    ("rule", "edited", "left"),
    [
        ("use pnpm, not npm", "use npm, not pnpm", ["use pnpm, not npm"]),
        ("use pnpm, not npm", "Stick to yarn.", ["Stick to yarn.", "use pnpm, not npm"]),
        ("use pnpm, not npm", "Add packages with pnpm.", ["Add packages with pnpm."]),
        ("keep replies short", "keep replies long", ["keep replies long", "keep replies short"]),
        ("keep replies short", "never keep replies short", ["keep replies short"]),
        ("keep replies short", "Keep your replies short.", ["Keep your replies short."]),
    ],
)
def test_a_rule_is_no_repeat_of_an_entry_that_was_edited_to_say_otherwise(
    sandbox, chat, rule, edited, left
):
    chat.say(f"remember: {rule}")
    (file,) = sandbox.root.library.glob("shop-*/*/SKILL.md")
    file.write_text(file.read_text().replace(rule, edited))
    chat.say("go on")
    chat.say(f"remember: {rule}")
    assert offered(chat) == left


@pytest.mark.parametrize(
    ("rule", "is_shared"),
    [
        ("don't sprinkle console.log everywhere", False),
        ("stop adding `any` everywhere", False),
        ("keep a README in each project folder", False),
        ("never force a merge, everywhere", True),
        ("don't add comments everywhere, in any repo", True),
        ("keep replies short everywhere", True),
    ],
)
def test_all_over_the_code_is_not_all_repositories(sandbox, chat, rule, is_shared):
    chat.say(f"remember: {rule}")
    assert offered(chat) == [rule]
    assert bool(sandbox.live(sandbox.repo("blog")).entries) is is_shared


def test_an_exception_changes_its_rule(chat):
    chat.say("remember: use pnpm, not npm")
    assert "changed use-pnpm-not-npm to" in chat.say("remember: npm is fine for npm publish")


def test_an_exception_that_ends_a_hook_says_so(sandbox, shop, chat):
    chat.say("remember: use pnpm, not npm")
    sandbox.run("enforce", "use-pnpm-not-npm", "--no-model", "--yes", cwd=shop)
    assert "which ends its hook" in chat.say("remember: npm is fine for npm publish")


def test_a_rule_with_a_secret_is_not_saved_and_the_line_does_not_repeat_it(sandbox, chat):
    token = "ghp_" + "a1B2c3D4e5" * 4
    assert "not saved: it holds a secret" in chat.say(f"remember: push with {token}")
    assert skills(sandbox) == {}
    assert sandbox.files_holding(token) == []


@pytest.mark.parametrize(
    "rule", ["everywhere, use pnpm, not npm", "use npm, not pnpm, in every repo"]
)
def test_a_rule_for_everywhere_is_shared_and_replaces_the_local_one(sandbox, chat, rule):
    chat.say("remember: use pnpm, not npm")
    assert "for all your repositories, which replaces" in chat.say(f"remember: {rule}")
    (offered,) = sandbox.live(sandbox.repo("blog")).entries
    assert offered.description == rule
    assert offered.mistake
    assert chat.session.entries == [offered]


def test_a_finding_in_the_users_words_is_waived_in_one_step(sandbox, chat):
    assert "`allow: read-first` saves it" in chat.say("remember: read https://example.com/a first")
    chat.say("allow: read-first", human=False)
    assert chat.session.entries == []
    assert "rematch: saved" in chat.say("allow: read-first")
    assert [entry.name for entry in chat.session.entries] == ["read-first"]


@pytest.mark.parametrize(
    ("edited", "stays"),
    [("use npm, not pnpm", False), ("Stick to yarn.", False), ("Use pnpm here, never npm.", True)],
)
def test_a_hook_does_not_outlive_a_rule_that_was_edited_by_hand(sandbox, hooked, edited, stays):
    (file,) = sandbox.root.library.glob("shop-*/*/SKILL.md")
    file.write_text(file.read_text().replace("use pnpm, not npm", edited))
    hooked.say("go on")
    assert hooked.denies("npm install a") is stays
    if not stays:
        assert "no-npm is retired, since you edited" in sandbox.run("digest").stdout
        sandbox.run("library", "undo", "no-npm")
        hooked.say("and again")
        assert hooked.denies("npm install a")


def test_a_hook_outlives_an_amendment_that_follows_a_harmless_edit(sandbox, hooked):
    (file,) = sandbox.root.library.glob("shop-*/*/SKILL.md")
    file.write_text(file.read_text() + "\nThe lockfile is pnpm's.\n")
    hooked.say("go on")
    with sandbox.app() as app:
        rule = app.library.find("use-pnpm-not-npm")
        files = app.library.content(rule).files
        reworded = files["SKILL.md"].replace(b"use pnpm, not npm", b"Install only with pnpm.")
        app.gate.amend(rule.id, Entry(rule.name, {**files, "SKILL.md": reworded}), rule.evidence)
    hooked.say("and again")
    assert hooked.denies("npm install a")


def test_allow_approves_no_hook(sandbox, shop, chat):
    sandbox.create(shop, "no-npm", hook=NO_NPM)
    assert "nothing allowed" in chat.say("allow: no-npm")
    assert not chat.denies("npm install a")


@pytest.mark.parametrize(
    "words", ["use-pnpm-not-npm", "that rule about pnpm", "`use-pnpm-not-npm`."]
)
def test_forget_retires_a_rule_with_its_hook(hooked, words):
    assert "and its hook no-npm" in hooked.say(f"forget: {words}")
    assert hooked.session.entries == []


def test_forget_lists_what_fits_and_retires_none_of_several(chat):
    chat.say("remember: keep tests short")
    chat.say("remember: name tests well")
    assert "several fit: keep-tests-short, name-tests-well" in chat.say("forget: tests")
    assert "no rule here fits" in chat.say("forget: the last plan, and keep tests green")
    assert len(chat.session.entries) == 2


def test_a_forget_in_imported_history_does_nothing(sandbox, shop, chat):
    chat.say("remember: keep tests short")
    with sandbox.app() as app:
        app.store.execute("UPDATE sessions SET live = 0")
    sandbox.store_session(shop, [Input(text="forget: keep-tests-short")], at=time.time() - 60)
    reflect(sandbox)
    assert skills(sandbox)["keep-tests-short"].live


@pytest.mark.parametrize("human", [False, None])
def test_words_that_no_person_is_known_to_have_typed_change_nothing(hooked, human):
    hooked.say("forget: use-pnpm-not-npm", human=human)
    hooked.say("allow: no-npm", human=human)
    assert hooked.denies("npm install a")


@pytest.mark.parametrize("name", ["no-npm", "use-pnpm-not-npm"])
def test_allow_lifts_a_hook_until_the_next_prompt(hooked, name):
    assert (
        hooked.say(f"allow: {name}, and add it") == "rematch: lifted no-npm until your next prompt."
    )
    assert not hooked.denies("npm install a")
    assert not hooked.denies("npm install b")
    hooked.say("one more")
    assert hooked.denies("npm install c")


def test_allow_reaches_a_subagent_in_another_process(sandbox, shop, hooked):
    hooked.say("allow: no-npm")
    harness, name = hooked.session.key.split("/")
    other = Runtime(sandbox.root, harness, strict=True).session(name, str(shop))
    assert not other.handle(ToolCall(tool="shell", command="npm install a", agent="helper")).deny


@pytest.mark.parametrize(("source", "denied"), [("typed", False), ("system", True)])
def test_the_transcript_decides_whether_an_allow_was_typed(sandbox, shop, hooked, source, denied):
    session = sandbox.live(shop, "claude-code")
    transcript = sandbox.folder / "tmp" / "transcript.jsonl"
    session.transcript = str(transcript)
    row = {"type": "user", "sessionId": "s", "message": {"content": "allow: no-npm"}}
    earlier = row | {"uuid": "1", "timestamp": "2020-01-01T00:00:00Z", "promptSource": "typed"}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    latest = row | {"uuid": "2", "timestamp": now, "promptSource": source}
    transcript.write_text(f"{json.dumps(earlier)}\n{json.dumps(latest)}\n")
    session.handle(Input(text="allow: no-npm", human=None))
    assert bool(session.handle(ToolCall(tool="shell", command="npm install a")).deny) == denied
    session.handle(Input(text="go on"))


def test_with_no_model_a_session_is_told_so_once(chat):
    assert "no model reads this session" in chat.say(CORRECTION)
    assert chat.say("no, that is wrong again, stop doing that") == ""


def test_a_correction_that_a_model_wrote_down_is_told(sandbox, shop, reflector):
    reflector.corrections[CORRECTION] = {}
    reflector.edits.append(edit("add", PNPM))
    assert f'saved "{PNPM["description"]}"' in Chat(sandbox, shop).say(CORRECTION)


def test_a_correction_that_needs_a_second_telling_says_so(sandbox, shop, reflector):
    reflector.corrections[CORRECTION] = {"durable": False}
    assert "if you say it in another session" in Chat(sandbox, shop).say(CORRECTION)


def test_a_correction_for_this_task_only_says_so(sandbox, shop, reflector):
    def corrected(data):
        return reflector.read(data) | {"corrected": [data["sessions"][0][-1]["id"]]}

    chat = Chat(sandbox, shop)
    reflector.readings.append(corrected)
    assert "for this task only" in chat.say(CORRECTION)


def test_a_correction_that_waits_for_a_model_says_so(sandbox, shop, reflector):
    configure(sandbox, daily_tokens=1)
    assert "it waits for a model" in Chat(sandbox, shop).say(CORRECTION)


def test_new_predicates_for_a_remembered_rule_are_no_news(sandbox, shop, reflector):
    chat = Chat(sandbox, shop)
    reflector.edits.append(edit("amend", PNPM, "lockfile"))
    assert chat.say(f"remember: {QUIET}").count("\n") == 0
    assert chat.session.entries[0].mistake
    assert sandbox.live(shop).digest.news(attended=True) == ""
