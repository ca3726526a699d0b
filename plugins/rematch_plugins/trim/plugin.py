from rematch_core.api import Section, Step, plugin_of

plugin = plugin_of(
    Step("trim", "maintain", f"{__package__}.step:trim", order=90),
    Section("trim", "digest", f"{__package__}.step:notice"),
)
