"""Which program a command really starts, past `uv run`, `python -m` and the like."""

import re
from collections.abc import Collection, Sequence

SHELL = re.compile(r"(ba|z|da|k|a|fi)?sh")
INTERPRETER = re.compile(r"py|python[\d.]*|node|bun|deno|perl|ruby|php|pwsh|powershell|osascript")

#: What stands between a launcher and the program that it starts. `*` is any one word.
_LAUNCHERS = {
    "uv": ("run", "tool run"),
    "npm": ("exec",),
    "pnpm": ("exec", "dlx"),
    "yarn": ("exec", "dlx"),
    "bun": ("x",),
    "corepack": ("",),
    "dotenv": ("run", ""),
    "bundle": ("exec",),
    "direnv": ("exec *",),
    **dict.fromkeys(("mise", "asdf", "pyenv"), ("exec", "x")),
    **dict.fromkeys(("pipx", "poetry", "pdm", "hatch", "pipenv", "rye", "pixi"), ("run",)),
    **dict.fromkeys(("conda", "mamba", "micromamba", "devbox", "op", "doppler"), ("run",)),
    **dict.fromkeys(("flock", "taskset", "chrt"), ("*",)),
    **dict.fromkeys(
        ("uvx", "npx", "bunx", "unbuffer", "caffeinate", "strace", "watch", "busybox"), ("",)
    ),
}
#: Launchers' options that take a value.
_VALUED = frozenset(
    {"--from", "--with", "--with-editable", "--with-requirements", "--spec", "--python", "--index"}
    | {"--project", "--directory", "--package", "--extra", "--group", "--env-file", "--name"}
    | {"--prefix", "--filter", "--dir", "--cwd", "--workspace", "--environment"}
    | {"-p", "-n", "-e", "-o", "-w", "-C", "-F", "-W", "-X"}
)


def program_name(word: str) -> str:
    """`rematch`, for `bin/rematch`, `rematch.exe`, `rematch@1.0` or `$(which rematch)`."""
    if found := re.fullmatch(r"(?:\$\(|`)(?:which|command -v|type -p) (\S+)[)`]", word):
        word = found[1]
    return re.split(r"[/\\]", word)[-1].partition("@")[0].lower().removesuffix(".exe")


def launched(words: Sequence[str]) -> Sequence[str]:
    """The words of the command that is run in the end. A Python module counts as a program."""
    while words and (inner := inner_command(words)):
        words = inner
    return words


def operands(arguments: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    """The arguments that are neither options nor the values of the `valued` ones."""
    found = []
    rest = iter(arguments)
    for argument in rest:
        if argument in valued:
            next(rest, None)
        elif not argument.startswith("-"):
            found.append(argument)
    return found


def inner_command(words: Sequence[str]) -> Sequence[str]:
    """The command that a launcher starts; empty if this is no launcher."""
    program = program_name(words[0])
    if program.startswith("py") and INTERPRETER.fullmatch(program):
        for index, word in enumerate(words[1:], 1):
            if re.fullmatch(r"-[A-Za-z]*m", word):
                return words[index + 1 :]
            if word.startswith("-m"):
                return [word[2:], *words[index + 1 :]]
            if word == "-c":
                break
        script = _past_options(words[1:])
        return script if script and "/bin/" in script[0] and "-c" not in words else ()
    for form in _LAUNCHERS.get(program, ()):
        rest = _past_options(words[1:])
        for expected in form.split():
            if not rest or expected not in ("*", rest[0]):
                break
            rest = _past_options(rest[1:])
        else:
            if program == "mise" and "--" in words:
                return words[words.index("--") + 1 :]
            return rest
    return ()


def _past_options(words: Sequence[str]) -> Sequence[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _VALUED else 1
    return words[at:]
