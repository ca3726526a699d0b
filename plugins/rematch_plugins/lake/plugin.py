from collections.abc import Iterator

from rematch_core.api import Command, Provider, Step, hookimpl

_COMMANDS = f"{__package__}.commands"


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("lake", help="Write history as files that DuckDB or Spark can query, and read other machines'.")
    yield Command(
        "lake export",
        f"{_COMMANDS}:export",
        "Write what is new as immutable files.",
        user_options=("--quotes", "--traces"),
    )
    yield Command("lake index", f"{_COMMANDS}:index", "Index this machine's lake, and list the machines in the index.")
    yield Command("lake import", f"{_COMMANDS}:import_lake", "Index another machine's lake, for `report` and `why`.")


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("lake", "lake", f"{__package__}.reading:open_lake")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("forget-in-lake", "forget", f"{__package__}.forgetting:forget_everywhere")
