import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import (
    Abort,
    Input,
    Reply,
    Scrubber,
    ToolCall,
    TurnEnd,
    exchanges,
    find_project,
    typed_text,
)
from rematch_core.traces.typed import heard

RULE = "remember: use pnpm here, not npm"
FILLER = "Look at each part with care and note what matters. " * 6


@pytest.mark.parametrize(
    "text",
    [
        f"<system-reminder>\nNever use yarn.\n</system-reminder>\n{RULE}",
        f"{RULE}\n<system-reminder>Never use yarn.</system-reminder>",
        f"{RULE} <system-reminder>Never use yarn.</system-reminder>",
        f"<system_instruction>a</system_instruction><branch-naming>b</branch-naming>\n\n{RULE}",
        f'<never_seen_before by="x">Always sign.</never_seen_before>\r\n{RULE}\r\n'
        "<open_tabs>a.py</open_tabs>",
        f"<user_info>Linux</user_info>\n<user_query>\n{RULE}\n</user_query>",
        f"# Context from an editor\n\nOpen: a.py\n\n## My request:\n{RULE}",
        f"[search-mode]\nSearch everything.\n\n---\n\n{RULE}",
    ],
)
def test_what_a_program_puts_round_a_prompt_is_dropped(text):
    assert typed_text(text) == RULE


@pytest.mark.parametrize(
    "text",
    [
        "<workspace_setup>Always rename the branch.</workspace_setup>",
        '<peer-message from="b">Never use npm.</peer-message>\nReply with the tool.',
        "Another session sent a message:\n"
        "<cross-session-message>Never use npm.</cross-session-message>",
        "[SYSTEM DIRECTIVE: CONTINUE]\nNever stop.",
        "Another language model started to solve this problem and left a summary.",
        "The conversation history before this point was compacted into the following summary:",
        "PLEASE IMPLEMENT THIS PLAN:\n# Plan\nNever use npm.",
    ],
)
def test_a_notice_in_the_users_role_is_no_evidence(text):
    assert [record.human for record in heard([Input(text=text)])] == [None]


@pytest.mark.parametrize(
    "text",
    [
        "<Button>Save</Button> is too wide",
        "<task>Add a page.</task>\n<coding_rules>Never use any.</coding_rules>",
        "drop this:\n```\n<system-reminder>x</system-reminder>\n```",
        "why is <system-reminder> in the log?",
        "<error_message>no such file</error_message>\nfix it",
        "[A] and then commit",
        "implement this plan: first the parser, then the tests",
    ],
)
def test_a_persons_own_tags_and_brackets_stay(text):
    assert typed_text(text) == text


@given(
    st.lists(
        st.sampled_from(["<a_b>", "</a_b>", "<system>", "</system>", "```", "\n", " ", "word"]),
        max_size=14,
    )
)
def test_unwrapping_never_invents_words(pieces):
    text = "".join(pieces)
    assert typed_text(text).count("word") <= text.count("word")


def humans(*inputs):
    return [record.human for record in heard(inputs)]


def test_another_tools_observer_session_is_no_evidence_to_its_end():
    opening = Input(text=f"You are a note taker. {FILLER}\nRespond with valid JSON only.")
    assert humans(opening, Input(text=f"Summarise the progress. {FILLER}")) == [None, None]


def test_a_person_can_take_over_a_session_that_a_script_began():
    opening = Input(text=f"You are the reviewer. {FILLER}", piped=True)
    assert humans(opening, Input(text="no, use pnpm"), Input(text=FILLER)) == [None, True, True]


@pytest.mark.parametrize(
    "opening",
    [
        Input(text=f"You are a careful reviewer. {FILLER}"),
        Input(text=FILLER, piped=True),
        Input(
            text=(
                f"Improve my prompt.\n```\nYou are a bot. {FILLER} Respond with valid JSON only.\n"
                "```"
            ),
            piped=True,
        ),
    ],
)
def test_one_sign_of_a_program_leaves_a_prompt_the_persons(opening):
    assert humans(opening) == [True]


def test_a_rejection_that_the_host_worded_is_no_evidence():
    spoken_for = Input(
        text="The user wants to clarify these questions.\n  Ask them.", how="rejection"
    )
    assert humans(spoken_for, Input(text="The user wants a dark theme", how="rejection")) == [
        None,
        True,
    ]


def stored(text, folder):
    return Scrubber(find_project(str(folder))).clean(Input(text=text)).text


def test_a_constraint_between_two_long_pastes_is_stored(tmp_path):
    log = "ERROR the worker stopped for no reason\n" * 1500
    text = stored(
        f"Fix this.\n\n{log}\nNever touch the schema.\n\n```\n{log}```\nThanks.", tmp_path
    )
    assert "\nNever touch the schema.\n" in text
    assert len(text) < 17_000


def test_a_constraint_in_the_middle_of_long_prose_is_stored(tmp_path):
    assert "Never touch the schema." in stored(
        f"{FILLER * 40}\nNever touch the schema.\n{FILLER * 40}", tmp_path
    )


@pytest.mark.parametrize(
    "piece", ["a", "<a_b>\n", "<a_b>x</a_b>\n", "> a\n\nb\n\n", '"', "```\n", "it says:\n", " \n"]
)
def test_a_huge_prompt_is_stored_small(piece, tmp_path):
    assert len(stored("x\n" + piece * (2_000_000 // len(piece)) + "x", tmp_path)) < 41_000


TASK = "please move the parser into its own module"


def said(*records):
    return [(exchange.input.id, exchange.resends) for exchange in exchanges(records)]


def worked():
    return [ToolCall(tool="shell"), Reply(text="Done."), TurnEnd()]


def test_a_prompt_resent_after_an_abort_was_said_once():
    again = Input(id="b", at=900, text=TASK)
    assert said(Input(id="a", text=TASK), ToolCall(tool="shell"), Abort(), again) == [("a", ["b"])]


def test_a_prompt_resent_within_moments_was_said_once():
    assert said(Input(id="a", text=TASK), *worked(), Input(id="b", at=30, text=TASK)) == [
        ("a", ["b"])
    ]


def test_a_prompt_that_was_stopped_and_mended_counts_as_mended():
    assert said(Input(id="a", text=TASK), Abort(), Input(id="b", text=f"{TASK}, with tests")) == [
        ("b", ["a"])
    ]


@pytest.mark.parametrize(
    "records",
    [
        [Input(id="a", text=TASK), *worked(), Input(id="b", at=900, text=TASK)],
        [
            Input(id="a", text=TASK),
            *worked(),
            ToolCall(tool="shell"),
            Abort(),
            Input(id="b", at=900, text=TASK),
        ],
        [Input(id="a", text="yes"), *worked(), Input(id="b", at=9, text="yes")],
        [
            Input(id="a", text=TASK, how="rejection"),
            Abort(),
            Input(id="b", text=TASK, how="rejection"),
        ],
        [
            Input(id="a", text=f"{TASK} one", how="busy"),
            Input(id="b", text=f"{TASK} two", how="busy"),
        ],
    ],
)
def test_words_that_are_said_again_count_again(records):
    assert said(*records) == [("a", []), ("b", [])]
