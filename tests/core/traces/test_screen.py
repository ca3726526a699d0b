import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import Matcher, MatcherIndex, command_screen
from support.records import shell

PATTERNS = [
    "^npm install",
    "^npm ",
    "^git push$",
    '^git push "a',
    "^npm >",
    r"(?i)^p?npm\b",
    "install -g",
    "é$",
]
SPECS = [*({"command": pattern} for pattern in PATTERNS), {"path": "^log"}]
INDEX = MatcherIndex(enumerate(SPECS))
PIECES = [
    *"npm npm install git push -g -C NPM é npx sudo eval x=1 log .exe @9 / # ( ) { } ! 2".split(),  # noqa: SIM905
    *'&& ; | & > >> >log 2>&1 &>log < <<E E \' " "a" $\' $( ` \\'.split(),  # noqa: SIM905
    *("bash -c ", "$(which npm)", "\\\n", "\n", "\t", "npm ", "git ", "install ", "push "),
    *[" "] * 12,
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_rough_candidates_leave_out_no_candidate(pieces):
    call = shell("".join(pieces))
    assert INDEX.rough_candidates(call) >= INDEX.candidates(call)


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("^npm install", "npx npm.exe install"),
        ("^npm install", "npx $(which npm) install"),
        ("^npm install", "np\\\nm install"),
        ("^make >", "make>log"),
        ('^git commit -m "WIP', 'git commit \\\n  -m "WIP"'),
    ],
)
def test_a_line_that_reads_otherwise_than_it_is_written_is_not_ruled_out(pattern, line):
    assert Matcher({"command": pattern}).matches(shell(line))
    assert command_screen({"command": pattern})(shell(line))


def test_a_line_without_the_words_is_ruled_out():
    index = MatcherIndex(enumerate([{"command": "^npm install"}, {"command": "^make "}]))
    assert index.rough_candidates(shell("cd web && make test 2>&1 | tail")) == {1}
