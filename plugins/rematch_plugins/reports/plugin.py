"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Step, plugin_of

backtest = plugin_of(
    Command(
        "backtest",
        "rematch_plugins.reports.backtest:backtest",
        "Show where in your history an entry would have applied.",
    ),
    Provider("backtest", "backtest", "rematch_plugins.reports.backtest_searching:summary"),
)

report = plugin_of(
    Command(
        "report",
        "rematch_plugins.reports.report.command:report",
        "Show repeated corrections, their trend, entries and spend.",
    ),
    Provider("report", "report-page", "rematch_plugins.reports.report.command:write_own_page"),
    Step("repeats", "maintain", "rematch_plugins.reflection.repeat_index:refresh_repeats", order=90),
)

status = plugin_of(
    Command("status", "rematch_plugins.reports.status:status", "Show what was kept, what waits, and what is stored.")
)

why = plugin_of(
    Command("why", "rematch_plugins.reports.why:why", "Show the quotes, votes and figures behind an entry."),
    Step("baselines", "count", "rematch_plugins.reports.rates_baseline:store_baselines", order=90),
)
