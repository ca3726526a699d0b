import pytest

from rematch_codex.vocabulary import tool_call as codex_call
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
