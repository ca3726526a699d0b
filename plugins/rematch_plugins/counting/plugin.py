"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, Step, plugin_of
from rematch_plugins.kit.providers import REPLAY_TASK

count = plugin_of(
    Command(
        "count",
        f"{__package__}.count:count_now",
        "Run the counters now.",
        topic="Learn from history",
        order=225,
    ),
    Step("count", "count", f"{__package__}.count:count", order=10),
    Step("baselines", "count", f"{__package__}.baseline:store_baselines", order=50),
    Section("suggestions", "digest", f"{__package__}.spread:suggestions", order=60),
)

drift = plugin_of(Step("drift", "count", f"{__package__}.drift:mark_stale"))

escalation = plugin_of(
    Command(
        "library fragment",
        f"{__package__}.ladder:make_fragment",
        "Put a lesson that is not working into the main prompt.",
        user_only=True,
    ),
    Step("enforce", "count", f"{__package__}.escalation:propose_hooks", order=30),
    Step("reword", "maintain", f"{__package__}.reword:reword"),
    Section("not-working", "digest", f"{__package__}.ladder:not_working", order=15),
)

family_split = plugin_of(
    Step("family-split", "count", f"{__package__}.families:split_families", order=20)
)

keep_default = plugin_of(
    Provider("default", "keep-policy", f"{__package__}.keep:DEFAULT", priority=10)
)

keep_strict = plugin_of(Provider("strict", "keep-policy", f"{__package__}.keep:STRICT"))

promotion = plugin_of(
    REPLAY_TASK, Step("promotion", "count", f"{__package__}.promotion:promote", order=60)
)

transfer = plugin_of(Step("transfer", "count", f"{__package__}.transfer:transfer", order=70))

trial = plugin_of(
    Command(
        "trial",
        f"{__package__}.trial:trial",
        "Test an entry by withholding it from half of its sessions.",
        user_only=True,
        topic="Write and test entries",
        order=410,
    ),
    Step("trial", "count", f"{__package__}.trial:follow_trials", order=40),
    Section("trial", "why", f"{__package__}.trial:section"),
    Section("trial", "digest", f"{__package__}.trial:news"),
)
