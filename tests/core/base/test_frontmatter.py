import random

import pytest

from rematch_core.base.frontmatter import parse_document, render_document


def description(lines):
    return parse_document(f"---\nname: a\n{lines}\n---\nBody\n").text_field("description")


@pytest.mark.parametrize(
    "words",
    [
        "see issue #12, never npm",
        "#1 rule: never npm",
        "!important never npm",
        "&& is fine, never ;",
        "*never* npm",
        "[WIP] never npm",
        "[never, npm]",
        "{never: npm}",
        '"pnpm" and never "npm"',
        "`pnpm`, never npm",
        "> 100 lines: split it",
        "- never npm",
        "@team: never npm",
        "never use C:\\new\\tools",
        "no",
    ],
)
def test_an_unquoted_description_is_read_as_typed(words):
    assert description(f"description: {words}") == words


@pytest.mark.parametrize(
    "lines",
    [
        "description: see #12, never npm\n# a comment",
        "description: see\n  #12, never npm",
        "description: see #12,\nnever npm",
        "description:\n\tsee #12,\n\tnever npm",
        "description: >-\n  see #12,\n  never npm",
        "description: | # why\n  see #12,\n  never npm",
        "description: >\nsee #12, never npm",
        'description: "see #12, never npm" # why',
        "description: 'see #12, never npm'\nother: a: b",
        "description:see #12, never npm",
        "Description : see #12, never npm",
        "description：see #12, never npm",
        "description:\u00a0see #12, never npm",
        "description: see #12,\ndescription: never npm",
    ],
)
def test_each_way_of_typing_a_description_gives_all_of_it(lines):
    assert description(lines) == "see #12, never npm"


def test_an_apostrophe_survives_in_single_quotes():
    assert description("description: 'don't use npm'") == "don't use npm"


def test_other_keys_are_still_yaml():
    fields = parse_document("---\nname: a # why\ndescription: b #1\npaths: [x, y]\n---\n").fields
    assert fields == {"name": "a", "description": "b #1", "paths": ["x", "y"]}


def test_what_is_written_is_read_back():
    chance = random.Random(1)
    pieces = [*"#:'\"\\!&*[]{}|>-é ", " ", "never", "---", "name: "]
    for _ in range(500):
        words = " ".join("".join(chance.choices(pieces, k=8)).split())
        assert (
            parse_document(render_document({"name": "a", "description": words}, "")).fields[
                "description"
            ]
            == words
        )
