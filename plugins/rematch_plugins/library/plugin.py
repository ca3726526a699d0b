"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Section, plugin_of

approval = plugin_of(
    Command("digest", "rematch_plugins.library.approve:digest", "Show what waits for approval, and other news."),
    Command(
        "library approve",
        "rematch_plugins.library.approve:approve",
        "Approve everything that is pending in an entry.",
        user_only=True,
    ),
    Command(
        "library decline",
        "rematch_plugins.library.approve:decline",
        "Decline a pending entry, which retires it.",
        user_only=True,
    ),
    Section("pending", "digest", "rematch_plugins.library.digest:pending", order=10),
    Section("news", "digest", "rematch_plugins.library.digest:news", order=20),
)

library = plugin_of(
    Command("library", help="Look at entries, approve them and change them."),
    Command("library ls", "rematch_plugins.library.show:ls", "List the entries."),
    Command("library show", "rematch_plugins.library.show:show", "Show an entry, its evidence and its counters."),
    Command(
        "library edit",
        "rematch_plugins.library.change:edit",
        "Open an entry in your editor, then check it.",
        user_only=True,
    ),
    Command(
        "library disable",
        "rematch_plugins.library.change:disable",
        "Withdraw an entry until it is enabled.",
        user_only=True,
    ),
    Command("library enable", "rematch_plugins.library.change:enable", "Bring a disabled entry back.", user_only=True),
    Command(
        "library pin",
        "rematch_plugins.library.change:pin",
        "Keep rematch from changing or retiring an entry.",
        user_only=True,
    ),
    Command(
        "library unpin", "rematch_plugins.library.change:unpin", "Put an entry back under the counters.", user_only=True
    ),
    Command("library move", "rematch_plugins.library.change:move", "Move an entry to another branch.", user_only=True),
    Command(
        "library retire",
        "rematch_plugins.library.change:retire",
        "Withdraw an entry, and do not learn it again.",
        user_only=True,
    ),
    Command("library undo", "rematch_plugins.library.change:undo", "Reverse the latest change.", user_only=True),
)

review = plugin_of(
    Command(
        "review",
        "rematch_plugins.library.review.command:review",
        "Decide on what waits for you, one key each.",
        user_only=True,
    )
)
