"""The command line: a shell around the commands that plugins declare.

Only the one that runs is imported.
"""

import inspect
import io
import os
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any, get_type_hints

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
    " `rematch --version` prints the version."
)
#: Set by the shell's completion script.
COMPLETION_VARIABLE = "_REMATCH_COMPLETE"
EXIT_FAILURE = 1
EXIT_BUG = 3
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 120}


class _Lean:
    """typer 0.35 imports pydantic to check even plain text and absent options, which is a third of
    a quick command.
    """

    #: The names of the parameters that take any text.
    texts: Collection[str] = ()

    def get_params(self, ctx: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if parameter.name == "help" or not parameter.callback:
                vars(parameter)["process_value"] = partial(_process_if_needed, parameter)
        return parameters


def _process_if_needed(parameter: Any, ctx: Any, value: Any) -> Any:
    as_typed = isinstance(value, str) and parameter.name in ctx.command.texts
    return (
        value
        if as_typed or (value is None and not parameter.required)
        else type(parameter).process_value(parameter, ctx, value)
    )


class _Command(_Lean, TyperCommand):
    pass


class Group(_Lean, TyperGroup):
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
            rich_markup_mode=None,
            no_args_is_help=True,
            context_settings=_CONTEXT,
        )

    def _help(self, name: str) -> str:
        return self._declared[name].help if name in self._declared else ""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        word, stub, rest = super().resolve_command(ctx, args)
        if stub is None:
            return word, stub, rest
        name = f"{self._path} {word}".strip()
        command = self._declared.get(name)
        group = Group(self._app, name)
        for_group = (
            group.commands and rest and (not rest[0].startswith("-") or rest[0] in ("-h", "--help"))
        )
        completing_group = group.commands and not rest and ctx.resilient_parsing
        if command and command.target and not (for_group or completing_group):
            return word, _build(self._app, command), rest
        return word, group, rest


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
    built = typer.main.get_command(single)
    vars(built)["texts"] = [
        name for name, kind in get_type_hints(function).items() if kind in (str, str | None)
    ]
    return built


def main() -> None:
    """The one place where errors become messages."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Windows would look for `git` in the current folder first, and that is someone's repository.
    os.environ.update({"NoDefaultCurrentDirectoryInExePath": "1"} if os.name == "nt" else {})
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
