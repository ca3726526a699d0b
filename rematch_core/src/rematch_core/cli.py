"""The command line: a shell around the commands that plugins declare.

Only the one that runs is imported.
"""

import inspect
import io
import os
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from functools import wraps
from typing import Any, cast, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from rematch_core.app import App
from rematch_core.base.errors import RematchError
from rematch_core.base.output import warn
from rematch_core.base.root import Root
from rematch_core.declarations import Command, load_target

HELP = (
    "Correct your coding agent once, and it stays corrected. "
    "Start with `rematch init`, or see `rematch demo`."
)
EPILOG = "`rematch COMMAND --help` gives a command's options, and `rematch --version` the version."
#: Set by the shell's completion script.
COMPLETION_VARIABLE = "_REMATCH_COMPLETE"
EXIT_FAILURE = 1
EXIT_BUG = 3
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 120}


class _Command(TyperCommand):
    """typer imports pydantic to convert any value, which is a third of a quick command's time.

    Flags, plain text and absent options need no conversion. Any other line is left to typer.
    """

    #: The names of the parameters that take any text.
    texts: Collection[str] = ()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            values, extra, _ = self.make_parser(ctx).parse_args(list(args))
            given = {name: value for name, value in values.items() if value is not None}
            plain = all(self._is_plain(parameter, given) for parameter in self.params)
            if plain and not extra and "help" not in given:
                ctx.params.update(given)
                return []
        return super().parse_args(ctx, args)

    def _is_plain(self, parameter: Any, given: Mapping[str, object]) -> bool:
        if parameter.callback or parameter.envvar or getattr(parameter, "prompt", None):
            return False
        if parameter.required and parameter.name not in given:
            return False
        value = given.get(parameter.name, parameter.default)
        if isinstance(value, str):
            return parameter.name in self.texts
        return value is None or isinstance(value, bool)


class Group(TyperGroup):
    """The commands whose names continue `path`.

    If `path` is a command too, that one runs when none is named.
    """

    def __init__(self, app: App, path: str) -> None:
        declared = {command.name: command for command in app.plugins.all(Command)}
        self._app = app
        self._path = path
        self._declared = declared
        prefix = f"{path} ".lstrip()
        below = {
            name.removeprefix(prefix).split()[0] for name in declared if name.startswith(prefix)
        }
        stubs = [TyperCommand(word, short_help=self._help(prefix + word)) for word in sorted(below)]
        super().__init__(
            name=path or "rematch",
            commands=stubs,
            help=self._help(path) if path else HELP,
            epilog=None if path else EPILOG,
            rich_markup_mode=None,
            no_args_is_help=True,
            context_settings=_CONTEXT,
        )

    def _help(self, name: str) -> str:
        return self._declared[name].help if name in self._declared else ""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        if self._path:
            super().format_commands(ctx, formatter)
            return
        commands = [self._declared.get(word) or Command(word) for word in self.commands]
        width = max(map(len, self.commands), default=0)
        topics: dict[str, list[tuple[str, str]]] = {}
        for command in sorted(commands, key=lambda command: command.order):
            topics.setdefault(command.topic, []).append((command.name.ljust(width), command.help))
        for topic, rows in topics.items():
            with formatter.section(topic):
                formatter.write_dl(rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not (args or self._path or ctx.resilient_parsing):
            defaults = [command for command in self._declared.values() if command.default]
            args = defaults[0].name.split() if defaults else []
        return super().parse_args(ctx, args)

    def get_help_option(self, ctx: Any) -> Any:
        option = super().get_help_option(ctx)
        if option:
            option.default = False  # typer would import pydantic to convert None
        return option

    def takes(self, words: list[str], *, completing: bool) -> bool:
        """Whether `words` are for the group, and not for a command of the same name."""
        if not self.commands:
            return False
        if not words:
            return completing
        return words[0] in ("-h", "--help") or not words[0].startswith("-")

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if not (args[0] in self.commands or args[0].startswith("-") or ctx.resilient_parsing):
            ctx.fail(self._no_such_command(args[0]))
        word, stub, rest = super().resolve_command(ctx, args)
        if stub is None:
            return word, stub, rest
        name = f"{self._path} {word}".strip()
        command = self._declared.get(name)
        group = Group(self._app, name)
        if command and command.target and not group.takes(rest, completing=ctx.resilient_parsing):
            return word, _build(self._app, command), rest
        return word, group, rest

    def _no_such_command(self, word: str) -> str:
        from rematch_core.suggestions import suggest

        text = f"No such command {word!r}."
        if meant := suggest(self._declared.values(), self._path, word):
            text += f" Did you mean {' or '.join(f'`rematch {name}`' for name in meant)}?"
        return text


def _build(app: App, command: Command) -> Any:
    try:
        function: Callable[..., Any] = load_target(command.target)
    except Exception as error:
        raise RematchError(
            f"The command `{command.name}` did not load ({error}). See `rematch doctor`."
        ) from error
    signature = inspect.signature(function, eval_str=True)
    given = {"app": app} if next(iter(signature.parameters), "") == "app" else {}

    @wraps(function)
    def run(**options: Any) -> None:
        if command.user_only:
            from rematch_core.caller import require_user

            require_user(app, command.name)
        function(**given, **options)

    parameters = [
        parameter for name, parameter in signature.parameters.items() if name not in given
    ]
    vars(run)["__signature__"] = signature.replace(parameters=parameters)
    single = typer.Typer(add_completion=False, rich_markup_mode=None)
    single.command(
        command.name.split()[-1],
        help=function.__doc__ or command.help,
        context_settings=_CONTEXT,
        cls=_Command,
    )(run)
    built = cast(_Command, typer.main.get_command(single))
    hints = get_type_hints(function)
    built.texts = [name for name, kind in hints.items() if kind in (str, str | None)]
    return built


def main() -> None:
    """The one place where errors become messages."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Windows would look for `git` in the current folder first, and that is someone's repository.
    if os.name == "nt":
        os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    completing = COMPLETION_VARIABLE in os.environ
    # A warning would land in the middle of the line that the user is typing.
    app = App(Root.from_environment(), (lambda text: None) if completing else warn)
    try:
        # Flushed here, or a reader that has gone, as `head` does, would cost a traceback at exit.
        with ExitStack() as stack, app:
            stack.callback(sys.stdout.flush)
            if completing:
                from typer.completion import completion_init  # type: ignore[attr-defined]

                completion_init()
            if sys.argv[1:] == ["--version"]:
                from importlib.metadata import version

                print(f"rematch {version('rematch-core')}")
            else:
                Group(app, "").main(prog_name="rematch", obj=app)
    except BrokenPipeError:
        os._exit(EXIT_FAILURE)
    except Exception as error:
        expected = app.report_failure(" ".join(["rematch", *sys.argv[1:2]]), error)
        sys.exit(EXIT_FAILURE if expected else EXIT_BUG)
