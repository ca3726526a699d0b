"""Translating Pi's and omp's tool calls and prompts."""

import copy
import json
import random
import subprocess
import sys

import pytest

from rematch_core.api import summarise
from rematch_harness_kit.pi_family.dialogs import paginate
from rematch_harness_kit.pi_family.prompts import Prompts
from rematch_harness_kit.pi_family.vocabulary import tool_call

HASHLINE = (
    "*** Begin Patch\n[src/a b.js#1A2B]\nPUT 3.=3:\n+let a;\nMV src/c.js\n[d.js#ffff]\nREM\n"
    "*** End Patch"
)
PATCH = (
    "*** Begin Patch\n*** Update File: a.js\n*** Move to: b.js\n@@\n-var a;\n+let a;\n*** End Patch"
)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        (
            "bash",
            {"command": "ls", "i": "Listing"},
            {"tool": "shell", "command": "ls", "input": {}},
        ),
        ("bash", {"command": "ls", "cwd": "my dir"}, {"command": "cd 'my dir' && ls", "input": {}}),
        ("read", {"path": "@.env:10-20:raw"}, {"tool": "read", "paths": [".env"]}),
        ("read", {"path": "https://example.com/a"}, {"tool": "fetch", "paths": ()}),
        (
            "grep",
            {"pattern": "a", "path": "src; tests"},
            {"tool": "search", "paths": ["src", "tests"]},
        ),
        (
            "write",
            {"path": "a;b:1", "content": "x"},
            {"paths": ["a;b:1"], "content": "x", "input": {}},
        ),
        ("edit", {"path": "a", "oldText": "x", "newText": "y"}, {"paths": ["a"], "content": "y"}),
        ("edit", {"path": "a", "edits": [{"newText": "y"}, {"newText": "z"}]}, {"content": "y\nz"}),
        (
            "edit",
            {"input": HASHLINE},
            {"paths": ["src/a b.js", "src/c.js", "d.js"], "content": "let a;"},
        ),
        (
            "apply_patch",
            {"input": PATCH},
            {"tool": "edit", "paths": ["a.js", "b.js"], "content": "let a;"},
        ),
        (
            "ast_edit",
            {"paths": ["a"], "ops": [{"pat": "x", "out": "y"}]},
            {"paths": ["a"], "content": "y"},
        ),
        ("edit", "not an object", {"tool": "edit", "paths": [], "content": ""}),
        ("eval", {"code": "1"}, {"tool": "eval", "input": {"code": "1"}}),
    ],
)
def test_a_call_gets_its_neutral_form(name, arguments, expected):
    given = copy.deepcopy(arguments)
    call = tool_call(name, given, "id", "")
    assert {key: getattr(call, key) for key in expected} == expected
    assert given == arguments


@pytest.mark.parametrize(
    ("inputs", "stored", "human"),
    [
        ([], "use pnpm", None),
        ([("use pnpm", "extension"), ("hello", "interactive")], "use pnpm", False),
        ([("hello", "extension"), ("use pnpm", "interactive")], "use pnpm", None),
        ([("pnpm", "extension")], "rewritten by another extension", False),
        ([("/tidy now", "interactive")], "a template's text", False),
        ([("/plan use pnpm", "interactive")], "use pnpm", None),
        (
            [("/model", "interactive"), ("see [paste #1]", "interactive")],
            "see what was pasted",
            None,
        ),
    ],
)
def test_only_what_a_person_typed_can_be_evidence(inputs, stored, human):
    prompts = Prompts(unattended=False)
    message = {"role": "user", "content": stored, "timestamp": 1}
    for text, source in inputs:
        prompts.expect({"text": text, "source": source})
    assert [
        record.human for record in prompts.of(message) + prompts.of(message) if record.is_prompt
    ] == [human]


def test_an_earlier_command_does_not_make_a_follow_up_look_like_a_template():
    prompts = Prompts(unattended=False)
    for text in ("/model", "hello"):
        prompts.expect({"text": text, "source": "interactive"})
    records = [
        record
        for text in ("hello", "use pnpm")
        for record in prompts.of({"role": "user", "content": text})
    ]
    assert [record.human for record in records] == [None, None]


@pytest.mark.parametrize(
    ("harness", "rows", "room"), [("pi", 24, 8), ("omp", 24, 8), ("pi", 60, 44), ("omp", 60, 12)]
)
def test_pages_lose_nothing_and_fit_in_the_dialog(harness, rows, room):
    choose = random.Random(7)
    for _ in range(200):
        lengths = [
            choose.choice([0, 1, 75, 76, 77, 152, 900]) for _ in range(choose.randrange(1, 30))
        ]
        text = "\n".join(
            "".join(choose.choices("abcdefghijklmnop ", k=length)) for length in lengths
        )
        pages = paginate(text, harness, 80, rows)
        assert "".join(pages).replace("\n", "") == text.replace("\n", "")
        assert all(len(page.split("\n")) <= room for page in pages)
        assert all(len(line) <= 76 for page in pages for line in page.split("\n"))


def test_an_abort_reported_after_the_shutdown_leaves_the_session_ended(sandbox):
    sandbox.run("install", "omp")
    aborted = {"role": "assistant", "content": [], "stopReason": "aborted"}
    events = [{"type": "session_start", "resumed": False}, {"type": "session_shutdown"}]
    events.append({"type": "message_end", "message": aborted})
    place = {"id": "s", "cwd": str(sandbox.repo("shop"))}
    lines = "".join(json.dumps({"place": place, "event": event}) + "\n" for event in events)
    child = [sys.executable, "-I", "-m", "rematch_core.session", sandbox.root.path, "omp", "serve"]
    subprocess.run(child, input=lines, text=True, env=sandbox.env, check=True)
    sandbox.settle()
    with sandbox.app() as app:
        session = summarise(app.traces, "omp/s")
    assert (session.aborts, session.ended) == (1, True)


def test_the_live_code_imports_nothing_heavy():
    code = (
        "import sys, rematch_omp.live; "
        "print(sorted({'pydantic', 'yaml', 'sqlite_utils'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True).stdout
        == "[]\n"
    )
