import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_harness_kit.jsonl import parse_line
from support.claude_files import Transcript


def imported(sandbox, *paths):
    done = sandbox.run("import", "--history", "--json", *paths)
    return json.loads(done.stdout), done.stderr.splitlines()


def test_each_bad_file_costs_one_message_and_the_rest_is_imported(sandbox, shop):
    folder = sandbox.home / "history"
    _, damaged, torn = (Transcript(shop).corrected().save(folder) for _ in range(3))
    lines = damaged.read_bytes().splitlines(keepends=True)
    damaged.write_bytes(
        b"".join([lines[0], b"\x00\xff garbage\n", b'{"type":"user","uuid":"1"}\n', *lines[1:]])
    )
    torn.write_bytes(torn.read_bytes()[:-20])
    (folder / "foreign.jsonl").write_text('{"level": "info"}\n')
    (folder / "binary.jsonl").write_bytes(bytes(range(256)) * 10)
    (folder / "idle.jsonl").write_text('{"type": "summary", "leafUuid": "1"}\n')
    (folder / "empty.jsonl").touch()
    counts, messages = imported(sandbox, folder)
    assert (counts["sessions"], counts["prompts"], counts["skipped"]) == (3, 6, 3)
    causes = {
        damaged.name: "lines 2, 3 are damaged",
        torn.name: "cut short",
        "idle.jsonl": "no conversation",
    }
    causes |= dict.fromkeys(("foreign.jsonl", "binary.jsonl"), "not a session history")
    assert len(messages) == len(causes)
    for name, cause in causes.items():
        assert [cause in message for message in messages if name in message] == [True]


def test_a_torn_record_is_read_once_it_is_complete(sandbox, shop):
    transcript = Transcript(shop).prompt("one").prompt("two")
    path = transcript.save(sandbox.home)
    path.write_bytes(transcript.bytes()[:-30])
    assert imported(sandbox, path)[0]["prompts"] == 1
    path.write_bytes(transcript.bytes())
    counts, messages = imported(sandbox, path)
    assert (counts["sessions"], counts["prompts"], messages) == (0, 1, [])


def test_a_copied_rewritten_or_deleted_file_neither_doubles_nor_loses_anything(sandbox, shop):
    transcript = Transcript(shop).corrected()
    path = transcript.save(sandbox.home / "a")
    imported(sandbox, path, transcript.save(sandbox.home / "b"))
    transcript.rows = transcript.rows[3:]
    transcript.prompt("later").save(sandbox.home / "a")
    assert imported(sandbox, path)[0]["prompts"] == 1
    path.unlink()
    imported(sandbox, sandbox.home)
    assert sandbox.json("status")["traces"] == {
        "sessions": 1,
        "prompts": 3,
        "tool_calls": 2,
        "tool_errors": 0,
        "aborts": 0,
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b"", 2),
        lambda data: data.replace(b"\\u2028", "\u2028".encode()),
    ],
    ids=["bom", "crlf", "blank-lines", "no-final-newline", "glued", "raw-line-separator"],
)
def test_a_file_as_really_saved_gives_the_same_result(sandbox, shop, save):
    path = sandbox.home / "session.jsonl"
    path.write_bytes(save(Transcript(shop).corrected("é \u2028 \ud83d").bytes()))
    counts, messages = imported(sandbox, path)
    assert (counts["prompts"], counts["tool_calls"], messages) == (2, 2, [])
    assert sandbox.files_holding("é \u2028 \ufffd")


def test_the_hosts_own_folder_is_found_even_when_relocated(sandbox, shop):
    sandbox.env["CLAUDE_CONFIG_DIR"] = str(sandbox.home / "elsewhere")
    Transcript(shop).corrected().save(sandbox.home / "elsewhere" / "projects" / "-shop")
    assert imported(sandbox)[0]["sessions"] == 1


def test_a_missing_path_or_unknown_harness_is_named(sandbox):
    assert (
        "nowhere does not exist" in sandbox.run("import", "--history", "nowhere", status=1).stderr
    )
    assert "claude-code" in sandbox.run("import", "--history", "--harness", "clod", status=1).stderr


def test_a_large_history_gives_the_same_counts_on_several_cores(sandbox, shop):
    for _ in range(4):
        Transcript(shop).corrected().shell("cat big", "x " * 5_000_000).save(sandbox.home)
    counts, messages = imported(sandbox, sandbox.home)
    assert (counts["sessions"], counts["prompts"], counts["tool_calls"], messages) == (4, 8, 12, [])


ROWS = st.dictionaries(
    st.text(min_size=1),
    st.recursive(st.text() | st.integers(-(2**63), 2**63), st.lists, max_leaves=4),
    min_size=1,
)


@given(st.lists(ROWS, min_size=1, max_size=3), st.sampled_from(["", " "]))
def test_every_object_on_a_line_is_read(rows, gap):
    assert parse_line((gap.join(map(json.dumps, rows)) + "\n").encode()) == (rows, True)


def test_a_record_after_a_stump_is_recovered_but_the_stumps_insides_are_not():
    assert parse_line(b'{"a": {"inner": 1}, "b": "cu{"type": "user"}\n') == (
        [{"type": "user"}],
        False,
    )


@given(st.binary(max_size=200))
def test_no_line_crashes_the_parser(line):
    assert all(isinstance(row, dict) for row in parse_line(line)[0])


@pytest.mark.parametrize("filler", ["plain words ", "\n", "é🙂漢", 'a "quoted" \\ path\n'])
@pytest.mark.parametrize("shift", range(3))
def test_a_huge_string_keeps_its_ends_and_what_is_around_it(filler, shift):
    text = "<" * shift + filler * (5_000_000 // len(filler.encode())) + ">"
    (row,), whole = parse_line(
        json.dumps({"a": 1, "text": text, "b": ["x"]}, ensure_ascii=False).encode()
    )
    assert (whole, row["a"], row["b"], len(row["text"]) < 300_000) == (True, 1, ["x"], True)
    assert (row["text"][:32_000], row["text"][-32_000:]) == (text[:32_000], text[-32_000:])


def test_a_field_of_the_wrong_type_costs_only_its_record(sandbox, shop):
    session = (
        Transcript(shop).prompt("go").shell("ls").call("Read", {"file_path": "a"}).prompt("thanks")
    )
    session.rows[1]["message"]["content"][0]["id"] = ["not", "text"]
    done = sandbox.json("import", "--history", session.save(sandbox.home / "history"))
    assert (done["prompts"], done["tool_calls"], done["skipped"]) == (2, 2, 0)


def test_a_huge_line_of_short_strings_is_read_whole():
    row = {"history": ['a "quoted" \\ path\n' * 100] * 3000}
    assert parse_line(json.dumps(row).encode()) == ([row], True)


def test_each_of_many_small_files_is_imported_and_reported_by_its_own_name(sandbox, shop):
    folder = sandbox.home / "history"
    paths = [Transcript(shop).prompt("go").save(folder) for _ in range(120)]
    paths[70].write_bytes(paths[70].read_bytes() + b"garbage\n")
    counts, [message] = imported(sandbox, folder)
    assert (counts["sessions"], counts["prompts"]) == (120, 120)
    assert paths[70].name in message
