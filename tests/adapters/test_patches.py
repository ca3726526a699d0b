import pytest

from rematch_claude_code.vocabulary import tool_call as claude_call
from rematch_codex.vocabulary import tool_call as codex_call
from rematch_core.api import Matcher, Project, Scrubber
from rematch_harness_kit.pi_family.vocabulary import tool_call as family_call
from rematch_opencode.vocabulary import tool_call as opencode_call
from support.places import posix_only

PATCH = """*** Begin Patch
*** Add File: /new é.py
+one
+*** Delete File: /only-text
*** Update File:  /old.py\x20
*** Move to: /moved.py
@@
-gone
+two
*** Delete File:/dead.py
*** End Patch
"""
READERS = {
    "codex": lambda patch: codex_call("apply_patch", {"input": patch}),
    "omp": lambda patch: family_call("apply_patch", {"input": patch}, "1", ""),
    "opencode": lambda patch: opencode_call("apply_patch", {"patchText": patch}, "/"),
}


@posix_only
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("host", READERS)
def test_one_patch_is_the_same_call_in_every_host(host, line_end):
    call = READERS[host](PATCH.replace("\n", line_end))
    assert (call.tool, call.paths) == ("edit", ["/new é.py", "/old.py", "/moved.py", "/dead.py"])
    assert call.content.splitlines() == ["one", "*** Delete File: /only-text", "two"]


@posix_only
@pytest.mark.parametrize("host", READERS)
@pytest.mark.parametrize(("path", "expected"), [("new", False), ("moved", True), ("dead", False)])
def test_path_and_content_hold_for_the_same_file_of_a_stored_patch(host, path, expected):
    stored = Scrubber(Project("/shop", ())).clean(READERS[host](PATCH))
    assert Matcher({"path": path, "content": "two"}).matches(stored) == expected


OLD = "print(a)\nx = 1"
NEW = "print(a)\nx = 2"


@pytest.mark.parametrize(
    "call",
    [
        claude_call("Edit", {"file_path": "a", "old_string": OLD, "new_string": NEW}, "1", ""),
        opencode_call("edit", {"filePath": "a", "oldString": OLD, "newString": NEW}, "/"),
        family_call("edit", {"path": "a", "edits": [{"oldText": OLD, "newText": NEW}]}, "1", ""),
    ],
)
def test_lines_that_an_edit_keeps_are_not_its_content(call):
    assert call.content == "x = 2"


@pytest.mark.parametrize("host", READERS)
def test_a_patch_that_only_removes_has_no_content(host):
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-print(a)\n*** End Patch\n"
    assert READERS[host](patch).content == ""


def edited(script):
    call = family_call("edit", {"input": script}, "1", "")
    return call.paths, call.content.split("\n")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("script", "paths", "added"),
    [
        (f"@@:open a.py\n@@:find\n{OLD}\n@@:rep\n{NEW}\n", ["a.py"], ["x = 2"]),
        ("\n@@:open a.py\n@@:find\nx\n@@:repn\ny\n*** End Patch\n", ["a.py"], ["y"]),
        ('@@:open "a \\"b\\".py"\n@@:find\nx\n@@:after\nx', ['a "b".py'], ["x"]),
        ("@@:open a\n@@:find\nx\n@@:rep\n", ["a"], [""]),
        ("@@:open a\n@@:find\nx\n@@:before\n\\@@:open b", ["a"], ["@@:open b"]),
        ("@@:open a\n@@:find\nx\n@@:rep\n*** Add File: b", ["a"], ["*** Add File: b"]),
        ("@@:open a\n@@:find\nx\n@@:rep\ny\n@@:open\n@@:find\nq\n@@:rep\nz", ["a"], ["y", "z"]),
        (
            "@@:open a\n@@:find\nx\n@@:rep\ny\n\n@@:open b\n@@:find\nq\n@@:rep\nz",
            ["a", "b"],
            ["y", "z"],
        ),
        ("# a.ts\n- del `print(x)`", ["a.ts"], [""]),
    ],
)
def test_omps_edit_scripts_give_their_paths_and_added_lines(script, paths, added, line_end):
    assert edited(script.replace("\n", line_end)) == (paths, added)


def test_an_edit_of_an_older_omp_keeps_its_path():
    script = "*** Begin Patch\n[a.py#1A2B]\nPUT 1.=1:\n+x = 2\n*** End Patch"
    assert edited(script) == (["a.py"], ["x = 2"])
