"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, plugin_of
from rematch_plugins.reports.providers import LAKE

backtest = plugin_of(
    Command(
        "backtest",
        f"{__package__}.backtest:backtest",
        "Show where in your history an entry would have applied.",
    ),
)

report = plugin_of(
    LAKE,
    Command(
        "report",
        f"{__package__}.report.command:report",
        "Show what you repeat, what became of each lesson, and the cost.",
    ),
)

status = plugin_of(
    Command(
        "status",
        f"{__package__}.status:status",
        "Show how your lessons fare, what waits, and what is stored.",
    )
)

why = plugin_of(
    LAKE,
    Command("why", f"{__package__}.why:why", "Show the quotes, votes and figures behind an entry."),
)
