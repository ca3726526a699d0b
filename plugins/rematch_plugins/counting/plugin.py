"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, Step, plugin_of

count = plugin_of(
    Command("count", "rematch_plugins.counting.count:count_now", "Run the counters now."),
    Step("count", "count", "rematch_plugins.counting.count:count", order=10),
)

drift = plugin_of(Step("drift", "count", "rematch_plugins.counting.drift:mark_stale"))

escalation = plugin_of(
    Command(
        "library fragment",
        "rematch_plugins.counting.escalation_fragment:make_fragment",
        "Put a lesson that is not working into the main prompt.",
        user_only=True,
    ),
    Step("enforce", "count", "rematch_plugins.counting.escalation:propose_hooks", order=30),
    Step("reword", "maintain", "rematch_plugins.counting.reword:reword"),
    Section("not-working", "digest", "rematch_plugins.counting.escalation_fragment:not_working", order=15),
)

family_split = plugin_of(Step("family-split", "count", "rematch_plugins.counting.families:split_families", order=20))

keep_default = plugin_of(Provider("default", "keep-policy", "rematch_plugins.counting.keep:DEFAULT", priority=10))

keep_strict = plugin_of(Provider("strict", "keep-policy", "rematch_plugins.counting.keep:STRICT"))

promotion = plugin_of(Step("promotion", "count", "rematch_plugins.counting.promotion:promote", order=60))

transfer = plugin_of(Step("transfer", "count", "rematch_plugins.counting.transfer:transfer", order=70))

trial = plugin_of(
    Command(
        "trial",
        "rematch_plugins.counting.trial:trial",
        "Test an entry by withholding it from half of its sessions.",
        user_only=True,
    ),
    Step("trial", "count", "rematch_plugins.counting.trial_outcomes:follow_trials", order=40),
    Section("trial", "why", "rematch_plugins.counting.trial:section"),
    Section("trial", "digest", "rematch_plugins.counting.trial:news"),
)
