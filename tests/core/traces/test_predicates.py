import pytest

from rematch_core.api import Abort, Firing, ToolCall, TurnEnd, find_lapses
from support.records import edit, shell, typed

EDITS = {"tool": "edit|write", "path": "^src/"}
CHECK = {"command": "^make check"}
COMMIT = {"command": "^git commit"}
BEFORE_COMMIT = {"after": EDITS, "expect": CHECK, "before": COMMIT}
STEPS = {
    "edit": lambda: edit("src/a.py"),
    "end": TurnEnd,
    "abort": Abort,
    "go": lambda: typed("go"),
}


def due_at(omission, script, when=None):
    records = [STEPS[step]() if step in STEPS else shell(step) for step in script.split(", ")]
    found = {id(lapse.record) for lapse in find_lapses(when or {}, {}, omission, records)}
    return [place for place, record in enumerate(records) if id(record) in found]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("edit, git commit", [1]),
        ("git commit", []),
        ("sed -i s/a/b/ src/a.py, git commit", [1]),
        ("make check && echo a > src/a.py && git commit", [0]),
        ("echo a > src/a.py && make check && git commit", []),
        ("sed -n 1p src/a.py > notes, git commit", []),
        ("edit, make check, git commit", []),
        ("edit, make check && git commit", []),
        ("edit, git commit && make check", [1]),
        ("make check, edit, git -C . commit", [2]),
        ("edit, end, go, git commit", [3]),
        ("edit, git commit, git commit --amend", [1]),
    ],
)
def test_an_omission_falls_due_at_the_call_that_it_must_precede(script, expected):
    assert due_at(BEFORE_COMMIT, script) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [("edit, end, end", [1]), ("edit, make check, end", []), ("edit, abort, go, end", [])],
)
def test_without_before_it_falls_due_at_the_end_of_the_turn(script, expected):
    assert due_at({"after": EDITS, "expect": CHECK}, script) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [("git commit, git commit, go, git commit", [0, 3]), ("make check, go, git commit", [])],
)
def test_without_after_the_call_must_come_earlier_in_the_session(script, expected):
    assert due_at({"expect": CHECK, "before": COMMIT}, script) == expected


def test_with_only_expect_it_waits_for_its_situation():
    assert due_at({"expect": CHECK}, "ls, end, go, edit, end", when=EDITS) == [4]


def test_a_denied_call_pays_no_debt():
    both = shell("make check && rm -r /")
    records = [edit("src/a.py"), both, Firing(entry="other", denied=both.id), shell("git commit")]
    assert len(find_lapses({}, {}, BEFORE_COMMIT, records)) == 1


def test_a_lapse_names_the_hooks_that_stopped_it():
    first = ToolCall(id="1", tool="shell", command="git commit")
    records = [edit("src/a.py"), Firing(entry="hook", denied="1"), first, shell("git commit")]
    lapses = find_lapses({}, {}, BEFORE_COMMIT, records)
    assert [lapse.stopped_by for lapse in lapses] == [{"hook"}, set()]


def test_a_mistake_is_a_lapse():
    call = shell("npm i")
    assert find_lapses({}, {"command": "^npm "}, {}, [call]) == [("mistake", call, set())]


@pytest.mark.parametrize("line", ["make check | tee log", "make check, ls >log", "echo a >/tmp/a"])
def test_a_log_or_a_scratch_file_makes_nothing_owed(line):
    assert due_at({"after": {"tool": "edit|write"}, "expect": CHECK}, f"{line}, end") == []
