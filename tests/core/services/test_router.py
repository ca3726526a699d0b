"""Choosing a session's model. The `claude` here is a stand-in that only fails."""

import json
import os
import time
from contextlib import suppress

import pytest
import typer

from rematch_core.api import Login, Models, Obstacle, Route, Router, public_address, record_login
from rematch_plugins.reflection.learn import learn
from support.reflection import configure, dialogue

SUBSCRIPTION = Login("anthropic", "", "subscription")
GATEWAY = Login("anthropic", "https://gateway.example", "bearer token")
GATEWAY_VARIABLES = {"ANTHROPIC_BASE_URL": GATEWAY.address, "ANTHROPIC_AUTH_TOKEN": "made-up"}
OPUS = "claude-opus-4-6"


@pytest.fixture(autouse=True)
def subscriber(sandbox):
    sandbox.program("claude", "exit 1")
    (sandbox.home / ".claude.json").write_text(json.dumps({"oauthAccount": {}}))


@pytest.fixture
def store(sandbox, shop):
    def store(
        login=None, provider="anthropic", model=OPUS, harness="claude-code", age=0, repo=shop
    ):
        records = dialogue(provider=provider)
        records[-1].model = model
        key = sandbox.store_session(repo, records, harness=harness, at=time.time() - age * 86400)
        if login:
            record_login(sandbox.root, key, login)
        with sandbox.app() as app:
            return app.sessions.get(key)

    return store


@pytest.fixture
def found(sandbox):
    def found(session):
        with sandbox.app() as app:
            router = Router(app)
            return router.model_for(router.of(session))

    return found


@pytest.fixture
def behind_gateway(monkeypatch):
    for name, value in GATEWAY_VARIABLES.items():
        monkeypatch.setenv(name, value)


def set_project(repo, env, age=0):
    file = repo / ".claude" / "settings.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"env": env}))
    os.utime(file, (time.time() - age * 86400,) * 2)


def answer(sandbox, *answers):
    """Returns the questions."""
    questions = []

    def confirm(question):
        questions.append(question)
        return answers[len(questions) - 1]

    with sandbox.app() as app:
        Router(app).ask_about_history(app.sessions.recent(), confirm)
    return questions


def test_a_subscribers_session_ignores_the_gateway_that_the_worker_inherited(
    store, found, behind_gateway
):
    assert found(store(SUBSCRIPTION)) == Route("claude-code", "anthropic", OPUS, SUBSCRIPTION)


@pytest.mark.parametrize(
    "login", [GATEWAY, Login("anthropic", "", "API key"), Login("vertex", "acme", "cloud account")]
)
def test_a_route_that_differs_in_any_part_is_not_used(store, found, login):
    assert found(store(login)).reason is Obstacle.UNREACHABLE


def test_a_repositorys_key_pays_for_no_other_work(sandbox, store, found, monkeypatch):
    client = sandbox.repo("client")
    set_project(client, {"ANTHROPIC_API_KEY": "the-clients"})
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-clients")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(client))
    assert found(store(Login("anthropic", "", "API key"))).reason is Obstacle.UNREACHABLE


def test_a_gateway_that_an_administrator_has_since_imposed_is_not_sent_older_sessions(
    sandbox, store, found
):
    (sandbox.home / "managed").mkdir()
    (sandbox.home / "managed" / "managed-settings.json").write_text(
        json.dumps({"env": GATEWAY_VARIABLES})
    )
    assert found(store(SUBSCRIPTION)).reason is Obstacle.UNREACHABLE


def test_a_subscriber_is_not_billed_usage_credits(store, found):
    assert found(store(SUBSCRIPTION, model="claude-fable-5")).model == "sonnet"


def test_sessions_with_no_runner_or_no_provider_have_no_model(sandbox, store, found):
    assert found(store(harness="other")).reason is Obstacle.NO_RUNNER
    assert found(store(provider="")).reason is Obstacle.NO_RUNNER
    configure(sandbox, runner="none")
    assert found(store(SUBSCRIPTION)).reason is Obstacle.SWITCHED_OFF


def test_quotes_cross_routes_only_if_the_policy_names_a_runner(
    sandbox, store, found, behind_gateway
):
    sessions = [store(SUBSCRIPTION), store(GATEWAY), store(provider="acme", harness="other")]
    with sandbox.app() as app:
        models = Models(app)
        assert [models.may_send(session, found(sessions[0])) for session in sessions] == [
            True,
            False,
            False,
        ]
    configure(sandbox, runner="claude-code", name="haiku")
    assert {found(session) for session in sessions} == {Route("claude-code", "", "haiku")}


def test_a_folder_that_was_excluded_later_is_sent_nowhere(sandbox, store, shop):
    session = store(SUBSCRIPTION)
    with sandbox.app() as app:
        app.save_settings({"exclude": [str(shop)]})
        assert Models(app).route(session) is None


def test_history_with_one_possible_login_goes_unasked_to_its_latest_model(sandbox, store, found):
    old = store(model="claude-old-1", age=200)
    store(SUBSCRIPTION, age=3)
    assert answer(sandbox) == []
    assert found(old) == Route("claude-code", "anthropic", OPUS, SUBSCRIPTION)


def test_history_is_not_sent_to_a_gateway_unasked(sandbox, store, found, behind_gateway):
    (sandbox.home / ".claude.json").unlink()
    assert found(store()).reason is Obstacle.UNKNOWN_ROUTE


def test_history_is_in_doubt_in_a_shell_that_names_a_gateway(store, found, behind_gateway):
    assert found(store()).reason is Obstacle.UNKNOWN_ROUTE


def test_history_is_in_doubt_once_the_host_was_seen_on_another_route(store, found):
    store(GATEWAY)
    assert found(store()).reason is Obstacle.UNKNOWN_ROUTE


def test_history_on_another_makers_model_is_never_offered_to_anthropic(sandbox, store, found):
    assert found(store(model="glm-5")).reason is Obstacle.UNREACHABLE
    assert answer(sandbox) == []


def test_history_from_a_cloud_is_not_sent_to_the_personal_login(store, found):
    assert found(store(provider="vertex")).reason in (Obstacle.UNKNOWN_ROUTE, Obstacle.UNREACHABLE)


def test_a_repositorys_settings_decide_only_for_history_that_is_younger(store, found, shop):
    set_project(shop, GATEWAY_VARIABLES, age=10)
    assert found(store(age=5)).login.address == GATEWAY.address
    assert found(store(age=20)).reason is Obstacle.UNKNOWN_ROUTE


def test_the_user_is_asked_once_and_the_answer_holds(sandbox, store, found, behind_gateway):
    sessions = [store(), store()]
    [question] = answer(sandbox, True)
    assert "2 sessions" in question
    assert GATEWAY.address in question
    assert answer(sandbox) == []
    assert found(sessions[0]).login == GATEWAY


def test_learn_asks_in_a_terminal(sandbox, store, found, behind_gateway, monkeypatch):
    session = store()
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question, **_: GATEWAY.address in question)
    with sandbox.app() as app, suppress(typer.Exit):
        learn(app)
    assert found(session).login == GATEWAY


def test_status_starts_no_host(sandbox, store):
    sandbox.program("pi", f"touch '{sandbox.folder}/started'")
    store(Login("lab", "", "API key"), harness="pi")
    assert sandbox.json("status")["model"]["sessions"]["waiting"] == 1
    assert not (sandbox.folder / "started").exists()


def test_a_no_holds_too(sandbox, store, found, behind_gateway):
    session = store()
    answer(sandbox, False, False)
    assert answer(sandbox) == []
    assert found(session).reason is Obstacle.DECLINED


def test_init_names_the_model_and_the_payer(sandbox):
    (sandbox.home / ".claude").mkdir()
    (sandbox.home / ".claude" / "settings.json").write_text(json.dumps({"model": "opus"}))
    said = " ".join(sandbox.run("init", "--dry-run", "--harness", "claude-code").stdout.split())
    assert "claude-code with opus, paid by your subscription for anthropic" in said


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@gateway.example/v1",
        "https://gateway.example/v1?key=hunter2",
        "https://gateway.example/hunter2-0123456789abcdef/v1",
        "me:hunter2@gateway.example",
        "https://[hunter2",
    ],
)
def test_an_address_holds_no_credential(url):
    assert "hunter2" not in public_address(url) != ""


def import_claude_history(sandbox, shop, reply_id, **more):
    common = {"sessionId": "s1", "cwd": str(shop), "timestamp": "2027-01-02T10:00:00Z"}
    reply = {"id": reply_id, "model": OPUS, "stop_reason": "end_turn"}
    reply |= {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}
    rows = [
        {"type": "user", "uuid": "u1", "message": {"role": "user", "content": "add a cart"}},
        {"type": "assistant", "uuid": "u2", "parentUuid": "u1", "message": reply, **more},
    ]
    file = sandbox.home / ".claude" / "projects" / "shop" / "s1.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text("".join(json.dumps(common | row) + "\n" for row in rows))
    sandbox.run("import", "--history")
    with sandbox.app() as app:
        [session] = app.sessions.recent()
        return session


OWN_REPLY = "msg_01" + "A" * 22


def test_history_that_anthropics_own_server_answered_goes_unasked(sandbox, shop, found):
    session = import_claude_history(sandbox, shop, OWN_REPLY, requestId="req_011A")
    assert found(session).login == SUBSCRIPTION


@pytest.mark.parametrize(
    ("reply_id", "more"), [("gen-17", {"requestId": "req_011A"}), (OWN_REPLY, {})]
)
def test_history_that_a_gateway_may_have_answered_is_asked_about(
    sandbox, shop, found, reply_id, more
):
    session = import_claude_history(sandbox, shop, reply_id, **more)
    with sandbox.app() as app:
        Router(app).agree_to_history([session])
    assert found(session).reason is Obstacle.UNKNOWN_ROUTE
    assert len(answer(sandbox, True)) == 1
    assert found(session).login == SUBSCRIPTION


@pytest.mark.parametrize("name", [".zshrc", ".envrc"])
def test_history_is_in_doubt_if_a_shell_file_names_a_gateway(sandbox, shop, store, found, name):
    folder = shop if name == ".envrc" else sandbox.home
    (folder / name).write_text("alias work='ANTHROPIC_BASE_URL=https://gateway.example claude'\n")
    assert found(store()).reason is Obstacle.UNKNOWN_ROUTE


@pytest.mark.parametrize(
    ("harness", "provider", "model"),
    [("codex", "openai", "gpt-5.5"), ("gemini", "google", "gemini-3-pro")],
)
def test_history_that_cannot_show_a_gateway_waits_for_the_users_word(
    sandbox, store, found, harness, provider, model, monkeypatch
):
    sandbox.program(harness, "exit 1")
    monkeypatch.setenv("GEMINI_API_KEY", "made-up")
    session = store(provider=provider, model=model, harness=harness)
    assert found(session).reason is Obstacle.UNKNOWN_ROUTE
    with sandbox.app() as app, suppress(typer.Exit):
        learn(app, yes=True)
    assert found(session).login.provider == provider
