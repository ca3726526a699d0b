"""The marked block, as people and their tools leave it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rematch_plugins.sharing.team.block import read_lines, with_line

MARK = "<!-- rematch:tabs -->"


@pytest.mark.parametrize(
    "text",
    [
        f"- Use tabs in Go. {MARK}",
        f"- Another.\r\n* Use tabs in Go.{MARK}  \r\n",
        f"Some prose.\n\n3. Use tabs\n   in Go. {MARK}\n",
        f"## Style\nUse tabs in Go. {MARK}",
        f"- Use tabs in Go.\n  {MARK}",
        f"- Use tabs {MARK} in Go.",
        "- Use tabs in Go. <!--rematch: tabs-->",
    ],
)
def test_a_line_is_found_however_it_was_moved_or_wrapped(text):
    assert read_lines(text) == {"tabs": "Use tabs in Go."}


@pytest.mark.parametrize("text", [f"<!-- - Use tabs. {MARK} -->", f"- {MARK}", "- Use tabs."])
def test_a_line_that_is_emptied_or_commented_out_is_gone(text):
    assert read_lines(text) == {}


def test_a_wrapped_line_is_replaced_whole():
    old = f"- Theirs.\n- Use tabs\n  in Go. {MARK}\n- Also theirs.\n".encode()
    new = with_line(old, "tabs", "Use spaces.").decode()
    assert new == f"- Theirs.\n- Use spaces. {MARK}\n- Also theirs.\n"


@settings(derandomize=True, max_examples=100)
@given(
    st.sampled_from([b"", b"# Ours", b"\xef\xbb\xbf- a\r\n", b"caf\xe9\n\n"]),
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", "c-d"]),
            st.sampled_from(["", "One.", "# é \\1 $x", "- Keep --> this."]),
        )
    ),
)
def test_any_edits_leave_the_last_words_and_the_teams_bytes(own, edits):
    text = own
    for name, words in edits:
        text = with_line(text, name, words)
    expected = {name: words for name, words in dict(edits).items() if words}
    assert read_lines(text.decode(errors="replace")) == expected
    assert text.startswith(own)
    assert text.count(b"## Team rules") <= 1
