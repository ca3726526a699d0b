"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, plugin_of
from rematch_plugins.reports.providers import LAKE

backtest = plugin_of(
    Command(
        "backtest",
        f"{__package__}.backtest:backtest",
        "Show where in your history an entry would have applied.",
        topic="Write and test entries",
        order=405,
    ),
)

report = plugin_of(
    LAKE,
    Command(
        "report",
        f"{__package__}.report.command:report",
        "Show what became of each lesson, and the cost.",
        topic="Everyday",
        order=140,
    ),
)

status = plugin_of(
    Command(
        "status",
        f"{__package__}.status:status",
        "Show how your lessons fare, and what to do next.",
        topic="Everyday",
        order=105,
        default=True,
    )
)

why = plugin_of(
    LAKE,
    Command(
        "why",
        f"{__package__}.why:why",
        "Show the quotes, votes and figures behind an entry.",
        topic="Everyday",
        order=135,
    ),
)
