"""A secret reaches no file, name, lake or model.

The model is scripted, and every value is made up.
"""

import time
from unittest.mock import patch

import pytest

from rematch_core.api import Input, Reply, Scrubber, ToolCall, ToolResult
from rematch_plugins.sharing.lake.export import export_lake
from support.lakes import contents
from support.records import work
from support.reflection import BRIEF, command, dialogue, edit, on_endpoint, reflect, skills

WORD = "zebra" + "fish"
OPAQUE = "a3f9c1e07b5d" + "42869f0e1d2c3b4a5968"


def store_unredacted(sandbox, repo, records):
    with patch.object(Scrubber, "clean", lambda _, record: record):
        return sandbox.store_session(repo, records, at=time.time() - 3600)


def printed(line):
    return [ToolCall(id="get", tool="shell", command=line), ToolResult(id="get", output=OPAQUE)]


def test_a_remembered_password_is_in_no_file_and_no_name(sandbox, shop):
    sandbox.store_session(shop, [Input(text=f"remember: staging password is {WORD}")])
    assert WORD not in str(work(sandbox, "reflect"))
    assert sandbox.files_holding(WORD) == []


def test_a_name_ends_where_a_secret_could_follow(sandbox, shop):
    sandbox.store_session(shop, [Input(text=f"remember: staging password {WORD} opens every door")])
    assert "staging-password" in work(sandbox, "reflect")


def test_a_name_that_a_model_chose_is_checked_too(sandbox, shop, model):
    reflector = on_endpoint(sandbox, model)
    reflector.edits.append(edit("add", BRIEF | {"name": f"staging-password-{WORD}"}))
    reflector.corrections["too long"] = {}
    sandbox.store_session(shop, dialogue("too long"))
    reflect(sandbox)
    assert list(skills(sandbox)) == ["staging-password"]


@pytest.mark.parametrize(
    "records",
    [
        printed("gh auth token"),
        [*printed("fly auth token"), Reply(text=f"It printed {OPAQUE}.")],
        [*printed("heroku auth:token"), ToolCall(tool="shell", command=f"./deploy {OPAQUE}")],
        [ToolCall(id="get", tool="mcp__store__get_secret"), ToolResult(id="get", output=OPAQUE)],
    ],
    ids=["output", "reply", "later command", "tool"],
)
def test_a_printed_secret_is_not_stored(sandbox, shop, records):
    sandbox.store_session(shop, [Input(text="log me in"), *records])
    assert sandbox.files_holding("log me in")
    assert sandbox.files_holding(OPAQUE) == []


def test_a_trace_stored_under_fewer_rules_sends_no_secret_to_the_model(sandbox, shop, model):
    reflector = on_endpoint(sandbox, model)
    # Each is long enough for a cut to part the secret from what gives it away.
    piped = f"echo {WORD} | {'B' * 3000}=1 sudo -S ls"
    replies = [Reply(text=f"The password is {WORD}. {'So. ' * n}") for n in range(30, 140)]
    records = dialogue(f"remember: be brief\n\nmy api key: {WORD}", before=piped)
    for number, reply in enumerate(replies):
        records[-1:-1] = [reply, Input(text=f"no, step {number} is wrong")]
    store_unredacted(sandbox, shop, records)
    reflect(sandbox)
    assert reflector.classified
    assert reflector.edited
    assert [request for request in model.requests if WORD[3:] in request.text] == []


def test_an_old_trace_of_a_fix_sends_no_printed_secret(sandbox, shop, model):
    reflector = on_endpoint(sandbox, model)
    for number in "12":
        call, result = command(f"failed{number}", "fly auth token --app shop", error=True)
        result.output = f"error: cannot use {OPAQUE}\nexit 1"
        fixed = command(f"worked{number}", "fly auth token --app shop --quiet")
        store_unredacted(sandbox, shop, [*dialogue()[:1], call, result, *fixed, *dialogue()[-1:]])
    reflect(sandbox)
    assert reflector.classified
    assert [request for request in model.requests if OPAQUE in request.text] == []


def test_a_trace_stored_under_fewer_rules_puts_no_secret_in_the_lake(sandbox, shop):
    store_unredacted(sandbox, shop, [Input(text=f"go on, 密码：{WORD}"), *printed("gh auth token")])
    with sandbox.app() as app:
        export_lake(app, lake := sandbox.folder / "lake", traces=True)
    assert "go on" in str(contents(lake))
    assert WORD not in str(contents(lake))
    assert OPAQUE not in str(contents(lake))
