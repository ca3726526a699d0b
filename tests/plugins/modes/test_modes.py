import pytest

from rematch_core.api import (
    Abort,
    Entry,
    Harness,
    HookContext,
    HookMode,
    Output,
    Request,
    ToolCall,
    ToolResult,
    TurnEnd,
    replay,
)
from rematch_plugins.modes.block import Block
from rematch_plugins.modes.index import index_entry
from rematch_plugins.modes.require import Require
from rematch_plugins.modes.retrieve import Retrieve
from rematch_plugins.modes.stuck import Stuck
from rematch_plugins.modes.truncate import Truncate
from support.records import edit, shell, typed

SKILL = """---
name: handbook
description: When working here, follow the handbook.
---
## Laws
- Squash database migrations
  before merging.
- データベースの移行は毎週まとめる
- 部署之前先运行冒烟测试

```
- a list item in code is no unit: database migrations
```

## Facts
1. The billing invoice renderer caches fonts (as_of 2027-01-02).
"""


def retriever(budget=6000, delivered=frozenset(), **files):
    prepared = [index_entry(Entry("handbook", {"SKILL.md": SKILL.encode(), **files}))]
    return Retrieve({"budget": budget, "min_stems": 2}, HookContext(delivered, lambda: prepared))


def told(handler, *events):
    effects = [handler(event) for event in events]
    return [effect.tell for effect in effects if effect]


def denied_by_stuck(events, output=lambda place: "same"):
    stuck = Stuck({"repeats": 3}, HookContext())
    denied = []
    for place, event in enumerate(events):
        if stuck(event):
            denied.append(place)
        if isinstance(event, ToolCall):
            text = "denied" if place in denied else output(place)
            stuck(ToolResult(id=event.id, agent=event.agent, output=text))
    return denied


def test_stuck_counts_identical_calls_in_a_row_for_each_agent():
    calls = [shell("a"), shell("a", agent="x"), shell("a"), shell("b", agent="x")]
    calls += [shell("a"), shell("a"), shell("a"), shell("a", input={"timeout": 1}), shell("a")]
    assert denied_by_stuck(calls) == [5, 6]


def test_stuck_sees_through_a_reworded_description_and_starts_again_at_a_prompt():
    calls = [shell("a", input={"description": str(n)}) for n in range(4)]
    assert denied_by_stuck([*calls, typed("run it again"), shell("a")]) == [3]


def test_stuck_lets_a_call_through_while_its_result_changes():
    calls = [shell("git rebase --continue") for _ in range(9)]
    assert denied_by_stuck(calls, lambda place: f"Rebasing ({min(place, 5)}/5)") == [8]


def test_stuck_sees_through_the_time_that_omp_adds_to_a_slow_call():
    results = ["failed", "failed\n\n[took 1.42s]", "failed\n\n[took 2.05s]", "failed"]
    assert denied_by_stuck([shell("a") for _ in results], results.__getitem__) == [3]


def test_a_replay_leaves_out_calls_that_the_host_never_hooks(sandbox):
    polls = [ToolCall(id=str(n), tool="write_stdin") for n in range(5)]
    records = [record for call in polls for record in (call, ToolResult(id=call.id))]
    with sandbox.app() as app:
        mode = app.plugins.get(HookMode, "stuck")
        unhooked = app.plugins.get(Harness, "codex").unhooked
    assert len(list(replay(mode, {"repeats": 3}, records))) == 2
    assert list(replay(mode, {"repeats": 3}, records, unhooked)) == []


def test_truncate_cuts_old_outputs_and_seldom_changes_the_request():
    truncate = Truncate({"turns": 6, "keep": 1200}, HookContext())
    requests = {}
    for turn in range(1, 41):
        effect = truncate(
            Request(outputs=[Output("x" * 5000, made) for made in range(1, turn + 1)], turn=turn)
        )
        requests[turn] = dict(effect.rewrites) if effect else {}
        assert all(turn - (index + 1) > 6 for index in requests[turn])
        assert all(index in requests[turn] for index in range(turn) if turn - (index + 1) >= 12)
    assert requests[8] == {0: "x" * 1200 + "…[rematch: truncated 3800 chars, age 7 turns]"}
    assert [turn for turn in range(2, 41) if requests[turn] != requests[turn - 1]] == [
        8,
        14,
        20,
        26,
        32,
        38,
    ]
    assert requests[8].items() <= requests[40].items()
    assert truncate(Request(outputs=[Output("x" * 1210, 1)], turn=20)) is None


@pytest.mark.parametrize(
    ("events", "reminders"),
    [
        ([edit("a.py"), TurnEnd()], 1),
        ([edit("a.py"), shell("pytest"), TurnEnd()], 0),
        ([shell("pytest"), edit("a.py"), TurnEnd(), edit("b.py"), TurnEnd()], 1),
        ([edit("a.py"), TurnEnd(), TurnEnd(), typed("more"), edit("a.py"), TurnEnd()], 2),
        ([edit("a.py"), Abort(), typed("never mind"), TurnEnd()], 0),
        ([edit("a.md"), TurnEnd()], 0),
    ],
)
def test_require_reminds_once_in_a_turn_that_left_something_undone(events, reminders):
    settings = {
        "after": {"path": r"\.py$"},
        "expect": {"command": "^pytest"},
        "message": "Run the tests.",
    }
    assert told(Require(settings, HookContext()), *events) == ["Run the tests."] * reminders


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([typed("migrate the databases")], "Squash database migrations\n  before merging."),
        ([typed("データベースの移行を書いて")], "データベースの移行は毎週まとめる"),
        ([typed("帮我部署，然后跑冒烟测试")], "部署之前先运行冒烟测试"),
        (
            [typed("fix it"), edit("src/billing/InvoiceRenderer.ts")],
            "The billing invoice renderer caches fonts",
        ),
    ],
)
def test_retrieve_finds_the_unit_for_a_prompt_or_a_touched_file(events, expected):
    (text,) = told(retriever(), *events, Request())
    assert expected in text
    assert text.count("[handbook]") == 1


def test_retrieve_needs_two_shared_stems():
    assert told(retriever(), typed("is the database up?"), Request()) == []


def test_retrieve_keeps_to_its_budget_and_sends_no_unit_twice():
    delivered = set()
    units = {f"units/{n}.md": f"Queue workers {n}: {'é' * 200}".encode() for n in range(10)}
    retrieve = retriever(1000, delivered, **units)
    sent = []
    for _ in range(5):
        retrieve(typed("restart the queue workers"))
        effect = retrieve(Request())
        assert len(effect.tell.encode()) <= 1000
        sent += effect.keys
        delivered.update(effect.keys)
        assert retrieve(Request()) is None
    assert len(set(sent)) == len(sent) == 10


def test_retrieve_does_not_repeat_the_line_that_the_offer_gave():
    line = "Squash migrations weekly."
    skill = f"---\ndescription: {line}\n---\n## Laws\n- {line}\n"
    assert index_entry(Entry("squash", {"SKILL.md": skill.encode()})) == []


def is_blocked(line, **more):
    match = {"tool": "edit|write", "path": "^gen/", **more}
    return bool(Block({"match": match, "message": "No."}, HookContext())(shell(line)))


@pytest.mark.parametrize(
    "line",
    [
        "sed -i s/a/b/ gen/a.py",
        "perl -pi -e s/a/b/ gen/a.py",
        "echo a | sudo tee -a gen/a.py",
        "python make.py > ./gen/a.py",
        "cd gen && cat > a.py <<E\na\nE",
        "cp a.py gen/a.py",
    ],
)
def test_a_file_hook_denies_a_shell_write(line):
    assert is_blocked(line)


@pytest.mark.parametrize(
    "line",
    ["sed -n 1p gen/a.py", "cat gen/a.py > b", "cp gen/a.py b", "echo '> gen/a'", "sed -i gen/d b"],
)
def test_a_file_hook_lets_a_shell_read_through(line):
    assert not is_blocked(line)


def test_a_file_hook_does_not_deny_text_that_it_cannot_see():
    assert not is_blocked("python make.py > gen/a.py", unless={"content": "Licence"})


def test_unless_lets_a_generator_write_the_file():
    assert not is_blocked("python make.py > gen/a.py", unless={"command": "^python make"})
