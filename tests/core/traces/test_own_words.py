import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import Input, is_question, own_words
from rematch_core.traces.pastes import passages

PASTES = [
    "```\nAlways use yarn.\n\nNever npm, only yarn.\n```",
    "~~~md\nAlways use yarn.\n~~~",
    '"""\nAlways use yarn.\n"""',
    "> Always use yarn.",
    "    Always use yarn.",
    "<pasted_content>\nAlways use yarn.\n</pasted_content>",
    "$ make\nAlways use yarn.",
    "\u23fa Done.\n\n  Always use yarn.",
    "npm ERR! code 1\nAlways use yarn.\nnpm ERR! see the log",
    'Traceback (most recent call last):\n  File "a.py", line 1\n    run()\n'
    "ValueError: always use yarn",
    "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-Use npm.\n+Always use yarn.",
    "The README says:\n\nAlways use yarn.",
    "The README says: always use yarn",
    'The README says "use yarn".',
    'I found "always use yarn, not npm" in it.',
    "I found 'we don't use npm, always use yarn' in it.",
    "Il y a \u00ab toujours utiliser yarn ici \u00bb dedans.",
    "\u300c这个项目一律使用 yarn 安装\u300d",
]


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_paste_goes_and_the_words_round_it_stay(paste, newline):
    words = own_words(f"Look at this.\n\n{paste}\n\nNever push to main.".replace("\n", newline))
    assert "yarn" not in words
    assert words.startswith("Look at this.")
    assert words.endswith("Never push to main.")


@pytest.mark.parametrize(
    "text",
    [
        'use "pnpm", not `npm install`',
        'never run "git push --force origin"',
        "I said: use pnpm",
        "don't touch the users' files, it's theirs",
        "Rules:\n- use pnpm\n    - never npm\n1. keep it short",
        "<rules>\nNever use any.\n</rules>",
        "never put ``` in a commit message",
        "/etc/hosts is not ours",
    ],
)
def test_own_words_stay_whole(text):
    assert own_words(text) == text


def test_a_commands_name_is_not_among_the_words():
    assert own_words("/fix use pnpm here") == "use pnpm here"


@given(
    st.lists(
        st.sampled_from([*PASTES, "\n", "\n\n", " ", "word", "```", "<a>", "says:", "@@ 1 @@"]),
        max_size=8,
    )
)
def test_passages_hold_all_of_the_text_in_order(pieces):
    text = "".join(pieces)
    assert "".join(passage.text for passage in passages(text)) == text


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("/fix remember: use pnpm", "use pnpm"),
        ("```\nnpm i\n```\nremember: use pnpm", "use pnpm"),
        ("remember: use pnpm\nnpm ERR! code 1", "use pnpm"),
        ('remember: sign off as "the build bot, again"', 'sign off as "the build bot, again"'),
        ("remember: test with:\n```\nmake check\n```", "test with:\n```\nmake check\n```"),
        ("> remember: use yarn", ""),
        ("```\nremember: use yarn\n```", ""),
        ('"remember: use yarn"', ""),
        ("ERROR one\nremember: use yarn\nERROR two", ""),
        ("I can't remember: was it yarn", ""),
    ],
)
def test_remember_counts_only_where_it_opens_the_users_own_words(text, rule):
    assert Input(text=text).rule == rule


@pytest.mark.parametrize(
    "sentence",
    [
        *(
            "use pnpm, not npm?",
            "should we use pnpm instead of npm",
            "ok so why not use pnpm",
            "is pnpm better",
        ),
        *("which package manager do we use", "I wonder whether to use pnpm", "we use pnpm, right"),
        *(
            "por qué no usas pnpm",
            "¿usamos pnpm",
            "será que usamos pnpm",
            "est-ce qu'on utilise pnpm",
            "faut-il pnpm",
        ),
        *("sollten wir pnpm statt npm nutzen", "почему не pnpm", "можно ли использовать pnpm"),
        *(
            "用 pnpm 而不是 npm 吗",
            "要不要用 pnpm",
            "npm ではなく pnpm を使いますか。",
            "npm 대신 pnpm 쓸까요",
        ),
    ],
)
def test_a_question_is_known_with_or_without_its_mark(sentence):
    assert is_question(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        *(
            "do not use npm",
            "when you add a package, use pnpm",
            "should use pnpm",
            "do it with pnpm",
        ),
        *(
            "what I want is pnpm",
            "use pnpm, which is faster",
            "use `a ? b : c`",
            "always-on text stays short",
        ),
        *(
            "usa pnpm porque es rápido",
            "quand tu installes, utilise pnpm",
            "nutze pnpm statt npm",
            "используй pnpm",
        ),
        *("不要用 npm", "npm ではなく pnpm を使って", "npm 말고 pnpm 써", ""),
    ],
)
def test_a_statement_is_no_question(sentence):
    assert not is_question(sentence)
