import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rematch_core.shell import SimpleCommand, simple_commands, syntax_error
from rematch_core.shell.script import MAX_COMMANDS, MAX_TOKENS
from support.places import posix_only

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def texts(source):
    return [command.text for command in simple_commands(source)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", []),
        ("# npm i", []),
        ("cd web  &&  npm   i", ["cd web", "npm i"]),
        ('echo "npm i"', ['echo "npm i"']),
        ("A=1 B='x y' \"npm\" i 'a b'", ["npm i 'a b'"]),
        ("n\\\npm \\\n  i", ["npm i"]),
        ("a\n\\npm i", ["a", "npm i"]),
        ("a\n\n\\npm i", ["a", "npm i"]),
        ("(a; b) | c &", ["a", "b", "c"]),
        ("a | b | c\nd >x", ["a", "b", "c", "d >x"]),
        ("a | b | c # why\nd >x", ["a", "b", "c", "d >x"]),
        ("a | b | c && e\nd >x", ["a", "b", "c", "e", "d >x"]),
        ("a | b | (c)\nd >x", ["a", "b", "c", "d >x"]),
        ("x=$(a) b <(c)", ["b <(c)", "a", "c"]),
        ("echo `a` `b`", ["echo `a` `b`", "a", "b"]),
        ("f() { a; }; for x in $(b); do c; done", ["a", "b", "c"]),
        ("if [ -f x ]; then a; else b; fi", ["[ -f x ]", "a", "b"]),
        ("case $x in\na|b|c)\n d;;\nesac", ["d"]),
        ("for x do a; done", ["a"]),
        ("export A=$(b)", ["export A=$(b)", "b"]),
        (">log a 2>&1 b", ["a b >log 2>&1"]),
        ("echo $((1 << 2))\nb", ["echo $((1 << 2))", "b"]),
        ("echo '<<E' \"<<E\" # <<E\nb", ["echo '<<E' \"<<E\"", "b"]),
        ("\ufeffa\r\nb c\r\n", ["a", "b c"]),
        ("cat <<E\nnpm i\nE\nb", ["cat <<E\nnpm i", "b"]),
        ("cat <<E; b\nx\nE", ["cat <<E\nx", "b"]),
        ("cat <<-E >f && b\n\tx\n\tE", ["cat <<-E >f\n\tx", "b"]),
        ("a <<A <<B\n1\nA\n2\nB\nc", ["a <<A <<B\n1\n2", "c"]),
        ("cat <<E\n`a` $(b) \\$(c)\nE", ["cat <<E\n`a` $(b) \\$(c)", "a", "b"]),
        ("cat <<'E'\n`a` $(b)\nE", ["cat <<'E'\n`a` $(b)"]),
        ("command -v npm", ["command -v npm"]),
        ("bash x.sh <<E\nnpm i\nE", ["bash x.sh <<E\nnpm i"]),
        ("/bin/env a", ["/bin/env a", "env a", "a"]),
    ],
)
def test_valid_shell_yields_exactly_its_commands(source, expected):
    assert texts(source) == expected
    assert syntax_error(source) is None


@pytest.mark.parametrize(
    "source",
    [
        "sudo -Eu root -- npm i",
        "env -i -u X A=1 npm i",
        "time -p nohup nice -n 5 npm i",
        "time { npm i; }",
        "time (npm i)",
        "timeout -k 1 --signal=INT 5s npm i",
        "command -p npm i",
        "exec setsid stdbuf -oL npm i",
        "ls | xargs -0 -n1 -I {} npm i",
        "/usr/bin/npm i",
        "/bin/bash -lc 'cd x && npm i'",
        'zsh -euo pipefail -c "sh -c \\"npm i\\""',
        "bash -c $'a\\nnpm i'",
        "sudo bash <<'E'\nnpm i\nE",
        "cat <<E | sh\nnpm i\nE",
        "sh <<< 'npm i'",
        "eval npm 'i'",
        "find . -exec a {} + -execdir npm i \\;",
        "git commit -m \"$(cat <<'E'\nit's (\"odd\nE\n)\" && npm i",
        "npm i && (",
        "if a; then npm i",
        'npm i; echo "open',
        "fi; npm i",
    ],
)
def test_the_inner_command_is_found(source):
    assert "npm i" in texts(source)


def test_words_lose_quotes_and_keep_expansions():
    source = '\nA=1 ./bin/cp "$HOME/a b" c\\ d \'e\'f "$(x "y")" >\'o p\''
    command = simple_commands(source)[0]
    words = ("./bin/cp", "$HOME/a b", "c d", "ef", '$(x "y")')
    assert command == SimpleCommand(words, source[5:], ("o p",), 2)
    assert command.program == "cp"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a && b >x 2>>y <z 2>&1 >&-", [("a", ()), ("b", ("x", "y"))]),
        ("a | b &>x", [("a", ()), ("b", ("x",))]),
        ("{ a; b >x; } >y", [("a", ("y",)), ("b", ("x", "y"))]),
        ("while a; do b; done >|y", [("a", ("y",)), ("b", ("y",))]),
        ("> x", [("", ("x",))]),
        ("A=1 > x", [("", ("x",))]),
        ("[[ a ]] > x", [("", ("x",))]),
        ("a <>x", [("a", ("x",))]),
        ("cat <<E >x\n>y\nE", [("cat", ("x",))]),
        ("sh -c a >x", [("sh", ("x",)), ("a", ("x",))]),
    ],
)
def test_writes_belong_to_the_commands_that_make_them(source, expected):
    assert [(command.program, command.writes) for command in simple_commands(source)] == expected


def test_lines_count_here_documents():
    commands = simple_commands("a\nsh <<E\nb\n\nc\nE\nd\n`e`")
    assert [(command.program, command.line) for command in commands[:5]] == [
        ("a", 1),
        ("sh", 2),
        ("b", 3),
        ("c", 5),
        ("d", 7),
    ]
    assert commands[-1].line == 8


@pytest.mark.parametrize(
    ("source", "line"), [("a\nb )", 2), ("cat <<E\nx\nE\necho 'a", 4), ("a\ncat <<E\nx", 2)]
)
def test_syntax_errors_have_a_line(source, line):
    assert syntax_error(source) == line


@pytest.mark.parametrize("start", ["cat <<E", "cat <<'E'", "sudo env /bin/sh <<E"])
def test_a_command_after_a_large_here_document_is_seen(start):
    last = simple_commands(start + "\n" + "a `b` $(c) 'd\n" * 700_000 + "E\nnpm i")[-1]
    assert (last.text, last.line) == ("npm i", 700_003)


@pytest.mark.parametrize(
    "unit", ["a;", "a|", "(", ")", "$(", "a=(", "<", "<<a ", "eval ", "sudo ", '"$(', "\ud83d"]
)
def test_input_past_the_limits_keeps_its_start_and_is_an_error(unit):
    source = "npm i\n" + unit * MAX_TOKENS * 30
    assert texts(source)[0] == "npm i"
    assert len(texts(source)) <= MAX_COMMANDS
    assert syntax_error(source) is not None


PIECES = [
    *"ab \n;|&()<>'\"`\\${}[]#=é\0\ud83d",
    "<<E",
    "\nE\n",
    "$(",
    "sh -c ",
    "eval ",
    "sudo ",
    "if ",
    "do ",
    "2>",
]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_storable_commands(source):
    for command in simple_commands(source):
        assert command.text.encode().decode() == command.text
        assert command.line >= 1


@seeded
@given(st.lists(st.text("ab '\"\\$`;|<#\n(é", max_size=6), max_size=4), st.integers(0, 3))
def test_quoted_arguments_come_back_through_nested_shells(arguments, depth):
    source = shlex.join(["run", *arguments])
    for _ in range(depth):
        source = shlex.join(["sh", "-c", source])
    assert simple_commands(source)[-1].words == ("run", *arguments)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(seeded, max_examples=60)
@given(
    st.lists(
        st.sampled_from(
            [
                "@",
                "@ | @ | @",
                "@ && @ 2>&1",
                "(@; @)",
                "@ <<E\nno\nE",
                "@ <<E | @\n$(@)\nE",
                "@ `@` `@`",
                "\\@ # no",
            ]
            + [
                "@ \"$(@)\" '$(no)'",
                "if @; then @; fi",
                "for x in 1; do\n@\ndone </dev/null",
                "eval '@; @'",
            ]
        ),
        max_size=6,
    )
)
@posix_only
def test_finds_what_bash_runs(lines):
    parts = "\n".join(lines).split("@")
    source = parts[0] + "".join(f"p{index}{part}" for index, part in enumerate(parts[1:]))
    programs = "".join(
        f"{name}() {{ echo {name} >&3; }}\n"
        for name in ["no", *(f"p{n}" for n in range(len(parts)))]
    )
    ran = subprocess.run(
        [shutil.which("bash"), "-c", f"exec 3>&1\n{programs}{source}"],
        capture_output=True,
        env={},
        check=True,
    )
    found = [command.program for command in simple_commands(source) if command.program != "eval"]
    assert sorted(found) == sorted(ran.stdout.decode().split())
    assert syntax_error(source) is None


def test_characters_outside_ascii_do_not_crash_the_parser():
    for code in range(0xE0000, 0xE0080):
        assert simple_commands(f"ls {{{chr(code)}; npm é")[-1].words == ("npm", "é")
