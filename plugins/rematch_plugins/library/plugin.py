"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, Step, plugin_of

approval = plugin_of(
    Command(
        "digest",
        f"{__package__}.approve:digest",
        "Show what waits for approval, and other news.",
        topic="Write and test entries",
        order=430,
    ),
    Command(
        "library approve",
        f"{__package__}.approve:approve",
        "Approve everything that is pending in an entry.",
        user_only=True,
    ),
    Command(
        "library decline",
        f"{__package__}.approve:decline",
        "Decline a pending entry, which retires it.",
        user_only=True,
    ),
    Section("pending", "digest", f"{__package__}.digest:pending", order=10),
    Section("news", "digest", f"{__package__}.digest:news", order=20),
)

library = plugin_of(
    Provider("words", "refit", f"{__package__}.reworded:refit"),
    Step(
        "outdated-hooks", "reflect", f"{__package__}.outdated_hooks:retire_outdated_hooks", order=5
    ),
    Command(
        "library",
        help="List, show, edit and retire your rules, or undo a change.",
        topic="Everyday",
        order=130,
    ),
    Command(
        "library ls",
        f"{__package__}.show:ls",
        "List the entries.",
        guesses=("list", "rules", "skills", "entries", "hooks"),
    ),
    Command(
        "library show",
        f"{__package__}.show:show",
        "Show an entry, its evidence and its counters.",
        guesses=("cat", "view", "info"),
    ),
    Command(
        "library edit",
        f"{__package__}.change:edit",
        "Open an entry in your editor, then check it.",
        user_only=True,
    ),
    Command(
        "library disable",
        f"{__package__}.change:disable",
        "Withdraw an entry until it is enabled.",
        user_only=True,
    ),
    Command(
        "library enable",
        f"{__package__}.change:enable",
        "Bring a disabled entry back.",
        user_only=True,
    ),
    Command(
        "library pin",
        f"{__package__}.change:pin",
        "Keep rematch from changing or retiring an entry.",
        user_only=True,
    ),
    Command(
        "library unpin",
        f"{__package__}.change:unpin",
        "Put an entry back under the counters.",
        user_only=True,
    ),
    Command(
        "library move",
        f"{__package__}.change:move",
        "Move an entry to another repository.",
        user_only=True,
        guesses=("mv",),
    ),
    Command(
        "library retire",
        f"{__package__}.change:retire",
        "Withdraw an entry, and do not learn it again.",
        user_only=True,
        guesses=("rm", "remove", "delete", "drop", "forget"),
    ),
    Command(
        "library undo",
        f"{__package__}.change:undo",
        "Reverse the latest change.",
        user_only=True,
        guesses=("revert",),
    ),
)

review = plugin_of(
    Command(
        "review",
        f"{__package__}.review.command:review",
        "Decide on what waits for you, one key each.",
        user_only=True,
        topic="Everyday",
        order=115,
    )
)
