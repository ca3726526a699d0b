from rematch_core.api import find_project
from support.kept_entries import FOR_PNPM, ask_for_npm, keep, offered, statuses, use
from support.records import work


def test_a_transferred_copy_that_is_kept_promotes_the_entry(sandbox, shop):
    use(sandbox, alike := sandbox.repo("alike", "pnpm-lock.yaml"), None)
    original = keep(sandbox, shop, helped=True)
    (copy,) = [entry["id"] for entry in sandbox.json("library", "ls") if entry["id"] != original]
    use(sandbox, alike, copy, times=4)
    assert statuses(sandbox) == {"shared": "kept", "alike": "retired"}
    assert offered(sandbox, alike) == offered(sandbox, sandbox.repo("third")) == ["use-pnpm"]


def test_only_the_same_lesson_in_two_repositories_is_promoted(sandbox):
    keep(sandbox, sandbox.repo("one"))
    keep(sandbox, sandbox.repo("two"), trigger="Before a release, audit the dependencies.")
    assert statuses(sandbox) == {"one": "kept", "two": "kept"}
    keep(sandbox, sandbox.repo("three"))
    assert statuses(sandbox) == {"shared": "kept", "two": "kept", "three": "retired"}


def test_worktrees_clones_and_a_late_remote_do_not_make_two_repositories(sandbox, shop):
    keep(sandbox, shop)
    sandbox.git(shop, "worktree", "add", sandbox.folder / "tree")
    sandbox.git(sandbox.folder, "clone", shop, "copy")
    for folder in ("tree", "copy"):
        keep(sandbox, sandbox.folder / folder)
    assert statuses(sandbox) == {"shop": "kept"}
    sandbox.git(shop, "remote", "add", "origin", "git@example.com:org/renamed.git")
    find_project.cache_clear()
    keep(sandbox, shop)
    assert statuses(sandbox) == {"shop": "kept", "renamed": "kept"}


def test_nothing_is_promoted_while_a_repository_has_the_opposite_lesson(sandbox):
    opposite = ask_for_npm(sandbox, other := sandbox.repo("other"))
    for name in ("one", "two"):
        keep(sandbox, sandbox.repo(name), trigger=FOR_PNPM)
    assert offered(sandbox, other) == ["use-npm"]
    sandbox.run("library", "retire", opposite)
    assert work(sandbox, "count")
    assert offered(sandbox, other) == ["use-pnpm"]


def test_a_promotion_is_taken_back_when_a_repository_learns_the_opposite(sandbox):
    one, two, other = map(sandbox.repo, ("one", "two", "other"))
    for repo in (one, two):
        keep(sandbox, repo, trigger=FOR_PNPM)
    assert offered(sandbox, other) == ["use-pnpm"]
    ask_for_npm(sandbox, other)
    states = work(sandbox, "count")
    assert [offered(sandbox, repo) for repo in (other, one, two)] == [
        ["use-npm"],
        ["use-pnpm"],
        ["use-pnpm-2"],
    ]
    assert use(sandbox, two, states["use-pnpm-2"].id)["use-pnpm-2"].status == "kept"
