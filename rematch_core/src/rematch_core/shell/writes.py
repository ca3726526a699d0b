"""Which of a command's arguments it changes."""

import re
from collections.abc import Sequence

from rematch_core.shell.programs import operands, program_name

_READERS = frozenset(
    {"[", "[[", "test", "true", "false", ":", "echo", "printf", "pwd", "cd", "pushd", "popd"}
    | {"cat", "bat", "tac", "head", "tail", "less", "more", "nl", "od", "hexdump", "strings"}
    | {"zcat", "zgrep", "zless", "grep", "egrep", "fgrep", "rg", "ag", "ack", "jq", "glow"}
    | {"ls", "eza", "exa", "lsd", "du", "df", "file", "stat", "wc", "lsof", "getfacl"}
    | {"readlink", "realpath", "basename", "dirname", "which", "type", "printenv", "date"}
    | {"cut", "tr", "column", "paste", "join", "fold", "fmt", "rev", "cmp", "comm", "diff"}
    | {"md5", "md5sum", "shasum", "sha1sum", "sha256sum", "sha512sum", "cksum", "base64"}
    | {"export", "local", "declare", "readonly", "unset", "read", "set", "sleep", "exit"}
    | {"shellcheck", "pbcopy", "get-content", "get-childitem", "select-string", "test-path"}
)
#: These start another command, which is judged by itself.
_WRAPPERS = frozenset(
    {"sudo", "doas", "env", "time", "nice", "ionice", "timeout", "exec", "xargs", "stdbuf"}
    | {"nohup", "command", "builtin", "setsid", "eval"}
)
_CHANGERS = frozenset(
    {"rm", "rmdir", "unlink", "shred", "trash", "mv", "ln", "tee", "touch", "mkdir", "truncate"}
    | {"chmod", "chown", "chgrp", "sponge", "patch", "ed", "ex", "vi", "vim"}
)
#: Programs that only read, unless an argument matches.
_WRITING_ARGUMENTS = {
    "sed": r"-[a-zA-Z]*i|--in-place",
    "perl": r"-[0-9lnpw]*i",
    "yq": r"-[a-zA-Z]*i|--inplace",
    "find": r"-(delete|fprint|fls)",
    "fd": r"-[xX]|--exec",
    "awk": "inplace",
    "gawk": "inplace",
}
#: Programs that write only to the value of one of these options.
_OUTPUT_OPTIONS = {
    "sort": ("-o", "--output"),
    "tree": ("-o",),
    "dd": ("of",),
}
_GIT_READS = ("diff", "log", "show", "status", "grep", "ls-files", "rev-parse", "check-ignore")
_MESSAGE_OPTIONS = ("-m", "--message", "--body", "--title", "--grep", "-k")
_SQL_CHANGE = re.compile(
    r"\b(insert|update|delete|drop|alter|create|replace)\s+\w|\b(vacuum|reindex)\b"
    r"|\bpragma\s+\w+\s*=|\.(import|restore|read)\b",
    re.IGNORECASE,
)


def written(words: Sequence[str], text: str) -> Sequence[str] | None:
    """The paths that a command changes; None for an unknown program. `text` has its input too."""
    program = program_name(words[0])
    arguments = words[1:]
    paths = operands(arguments)
    if program in _READERS or program in _WRAPPERS:
        return ()
    if program in _CHANGERS:
        return paths + _values(arguments, ("--target-directory",))
    if program.endswith("awk") and (targets := re.findall(r'>\s*"([^"]+)"', " ".join(arguments))):
        return targets
    if program in _WRITING_ARGUMENTS:
        if any(re.match(_WRITING_ARGUMENTS[program], word) for word in arguments):
            return paths
        return None if program == "perl" else ()
    if program in _OUTPUT_OPTIONS:
        return _values(arguments, _OUTPUT_OPTIONS[program])
    if program in ("uniq", "xxd", "json.tool"):
        return [path for path in paths if not path.isdigit()][1:]
    if program in ("cp", "install"):
        return _values(arguments, ("-t", "--target-directory")) or paths[-1:]
    if program in ("rsync", "scp") and "--remove-source-files" not in arguments:
        return operands(arguments, ("--exclude", "--include", "-e"))[-1:]
    if program in ("gzip", "gunzip", "xz", "zstd"):
        return (
            () if any(re.fullmatch(r"-\w*[clt]\w*|--stdout", word) for word in arguments) else paths
        )
    if program in ("sh", "bash") and "-n" in arguments:
        return ()
    if program == "zip" and "-m" not in arguments:
        return paths[:1]
    if program == "tar" and arguments and "--remove-files" not in arguments:
        return _written_by_tar(arguments)
    if program in ("sqlite3", "duckdb"):
        piped = len(paths) < 2 and "\n" not in text
        changes = "-readonly" not in arguments and (piped or _SQL_CHANGE.search(text))
        return paths[:1] if changes else ()
    if program == "git" and next(iter(operands(arguments, ("-C", "-c"))), "") in _GIT_READS:
        return _values(arguments, ("--output",))
    return None


def possible_paths(arguments: Sequence[str]) -> list[str]:
    """What an unknown program could take as a path."""
    found: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        name, _, value = argument.partition("=")
        if argument in _MESSAGE_OPTIONS:
            next(rest, None)
        elif name not in _MESSAGE_OPTIONS:
            found += filter(None, (argument, value))
    return found


def _written_by_tar(arguments: Sequence[str]) -> list[str]:
    if re.fullmatch(r"-?[a-zA-Z]*x[a-zA-Z]*", arguments[0]) or {"-x", "--extract"} & {*arguments}:
        return _values(arguments, ("-C", "--directory")) or ["."]
    if re.fullmatch(r"-?[a-zA-Z]*t[a-zA-Z]*", arguments[0]):
        return []
    if re.fullmatch(r"-?[a-zA-Z]*f", arguments[0]):
        return list(arguments[1:2])
    return _values(arguments, ("-f", "--file"))


def _values(arguments: Sequence[str], options: Sequence[str]) -> list[str]:
    found: list[str] = []
    for index, argument in enumerate(arguments):
        name, joined, value = argument.partition("=")
        if name in options:
            found += [value] if joined else arguments[index + 1 : index + 2]
    return found
