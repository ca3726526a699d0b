"""The other ways to read a command: without its runner, and without options before a subcommand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rematch_core.shell import SimpleCommand
from rematch_core.shell.programs import INTERPRETER, inner_command, program_name

#: Programs with subcommands, and those of their leading options that take a separate value.
GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "gh": "-R --repo",
    "hg": "-R --repository --cwd --config",
    "jj": "-R --repository --config",
    "npm": "-w -C --workspace --prefix --registry --loglevel",
    "pnpm": "-C -F --dir --filter --filter-prod --reporter --loglevel",
    "yarn": "--cwd",
    "bun": "-F --cwd --filter",
    "pip": "--python --cache-dir --proxy --log",
    "pip3": "--python --cache-dir --proxy --log",
    "uv": "--directory --project --cache-dir --config-file --color",
    "poetry": "-C -P --directory --project",
    "cargo": "-C -Z --config --color",
    "go": "-C",
    "make": "-C -f -I --directory --file",
    "just": "-d -f --justfile --working-directory",
    "mvn": "-f -s -P -T -pl --file --settings --projects",
    "gradle": "-p -x --project-dir",
    "gradlew": "-p -x --project-dir",
    "docker": "-c -H -l --context --host --config --log-level",
    "podman": "-c --connection --root --url --log-level",
    "compose": "-f -p --file --project-name --profile --env-file --project-directory",
    "docker-compose": "-f -p --file --project-name --profile --env-file --project-directory",
    "kubectl": "-n -s -v --namespace --context --kubeconfig --cluster --user --server --as",
    "helm": "-n --namespace --kube-context --kubeconfig",
    "terraform": "",
    "tofu": "",
    "aws": "--profile --region --output --endpoint-url --query",
    "gcloud": "--project --account --configuration --format",
    "systemctl": "-H -M --host --machine",
    "apt": "-o -t",
    "apt-get": "-o -t",
}
#: These give a program the project's environment. People often ask for them as the right way.
_ENVIRONMENT_RUNNERS = frozenset(
    {"uv", "poetry", "pdm", "hatch", "pipenv", "rye", "pixi", "bundle", "devbox"}
    | {"conda", "mamba", "micromamba"}
)
_QUESTIONS = ("-h", "--help", "--version")
_MOST_RUNNERS = 4


class Form(NamedTuple):
    text: str
    #: Under an environment runner such as `uv run`: the words that only start the program.
    start: str = ""


def forms(command: SimpleCommand) -> Iterator[Form]:
    """The command as it was written, and then each other reading."""
    yield Form(command.text)
    words: Sequence[str] = command.words
    spelled = list(command.spelled)
    rest = command.text[len(" ".join(spelled)) :]
    start = ""
    for _ in range(_MOST_RUNNERS):
        if not words:
            return
        if skipped := _leading_options(words):
            kept = (word for at, word in enumerate(spelled) if at not in skipped)
            yield Form(" ".join(kept) + rest, start)
        runner = program_name(words[0])
        words = inner_command(words)
        if words:
            spelled = [program_name(words[0]) or words[0], *spelled[-len(words) :][1:]]
            if start or runner in _ENVIRONMENT_RUNNERS or INTERPRETER.fullmatch(runner):
                start = _start_of(spelled)
            yield Form(" ".join(spelled) + rest, start)


def _start_of(words: Sequence[str]) -> str:
    if not INTERPRETER.fullmatch(words[0]):
        return words[0]
    return " ".join(words[:3] if "-m" in words[1:2] else words[:2])


def _leading_options(words: Sequence[str]) -> set[int]:
    """The places of the options, with their values, that come before a subcommand."""
    found: set[int] = set()
    at = 0
    while at < len(words) and (at == 0 or words[at] == "compose"):
        if words[at] not in GLOBAL_OPTIONS:
            break
        valued = GLOBAL_OPTIONS[words[at]].split()
        at += 1
        while at < len(words) and words[at].startswith(("-", "+")):
            if words[at] in _QUESTIONS:
                return set()
            width = 2 if words[at] in valued else 1
            found.update(range(at, at + width))
            at += width
    return found if at < len(words) else set()
