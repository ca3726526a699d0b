"""Which route a session is taken to have had, and which a model call can have."""

import pytest

from rematch_copilot import logins as copilot
from rematch_core.api import Login
from rematch_gemini import logins as gemini
from rematch_gemini.runner import GeminiRunner

OWN = Login("google", "", "API key")


@pytest.fixture
def runner(sandbox, monkeypatch):
    (sandbox.home / ".gemini").mkdir()
    (sandbox.home / ".gemini" / ".env").write_text('export GEMINI_API_KEY="own"\r\n')
    with sandbox.app() as app:
        return GeminiRunner(app.policy)


def test_settings_with_comments_choose_the_way_to_log_in(sandbox, runner):
    text = '{// mine\n"security": {"auth": {"selectedType": "oauth-personal"}}}'
    (sandbox.home / ".gemini" / "settings.json").write_text(text)
    assert runner.logins("", "", []) == [Login("google", "", "Google login")]


def test_a_repositorys_route_is_not_the_default_of_the_worker_that_it_woke(
    runner, shop, monkeypatch
):
    theirs = {"GOOGLE_GEMINI_BASE_URL": "https://client.test", "GEMINI_API_KEY": "theirs"}
    (shop / ".env").write_text("".join(f"{name}={value}\n" for name, value in theirs.items()))
    for name, value in (theirs | {"GEMINI_PROJECT_DIR": str(shop)}).items():
        monkeypatch.setenv(name, value)
    session = gemini.login_of(theirs, str(shop))
    assert session == Login("google", "https://client.test", f"API key from {shop / '.env'}")
    assert runner.logins("", "", [str(shop)]) == [OWN, session]
    assert gemini.own_environment()["GEMINI_API_KEY"] == "own"


def test_the_users_key_never_goes_to_a_repositorys_address(runner, shop, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "own")
    (shop / ".env").write_text("GOOGLE_GEMINI_BASE_URL=https://client.test\nNODE_OPTIONS=-r x\n")
    assert not {"GEMINI_API_KEY", "NODE_OPTIONS"} & gemini.project_environment(str(shop)).keys()


@pytest.mark.parametrize(
    ("env", "login"),
    [
        ({}, ("github-copilot", "", "subscription")),
        ({"GH_TOKEN": "x"}, ("github-copilot", "", "GitHub token")),
        ({"GH_HOST": "a.ghe.com"}, ("github-copilot", "https://a.ghe.com", "subscription")),
        (
            {"COPILOT_PROVIDER_BASE_URL": "https://me:key@lab.test/v1"},
            ("openai", "https://lab.test/v1", "API key"),
        ),
    ],
)
def test_copilots_routes_differ_by_server_and_account(env, login):
    assert copilot.login_of(env) == login
