from datetime import date

from rematch_core.api import find_project
from support.kept_entries import FOR_PNPM, ask_for_npm, keep, offered, statuses, use
from support.records import work


def test_an_entry_that_helped_goes_on_probation_in_similar_repositories_only(sandbox):
    files = {
        "alike": "pnpm-lock.yaml",
        "npm": "package-lock.json",
        "bare": "package.json",
        "python": "uv.lock",
    }
    repos = {name: sandbox.repo(name, file) for name, file in files.items()}
    for repo in repos.values():
        use(sandbox, repo, None)
    keep(sandbox, sandbox.repo("shop", "pnpm-lock.yaml"), helped=True)
    assert statuses(sandbox) == {"shop": "kept", "alike": "provisional"}
    assert offered(sandbox, repos["alike"]) == ["use-pnpm"]
    sandbox.run("library", "retire", f"{find_project(str(repos['alike'])).branch}/use-pnpm")
    work(sandbox, "count")
    assert statuses(sandbox) == {"shop": "kept", "alike": "retired"}


def test_an_entry_with_workspace_facts_stays_at_home(sandbox, shop):
    use(sandbox, sandbox.repo("alike", "pnpm-lock.yaml"), None)
    keep(
        sandbox,
        shop,
        f"## Facts\n- The billing service owns the invoices table (as_of {date.today()}).\n",
        helped=True,
    )
    assert statuses(sandbox) == {"shop": "kept"}


def test_a_lesson_about_the_user_goes_to_every_branch_at_once(sandbox, shop):
    sandbox.create(shop, "no-co-author", "When committing, add no co-author line.", transfer=True)
    assert offered(sandbox, sandbox.repo("other")) == ["no-co-author"]


def test_no_copy_goes_where_the_opposite_lesson_is_active(sandbox, shop):
    use(sandbox, other := sandbox.repo("other", "pnpm-lock.yaml"), None)
    opposite = ask_for_npm(sandbox, other)
    keep(sandbox, shop, trigger=FOR_PNPM, helped=True)
    assert offered(sandbox, other) == ["use-npm"]
    sandbox.run("library", "retire", opposite)
    work(sandbox, "count")
    assert offered(sandbox, other) == ["use-pnpm"]


def test_an_entry_that_is_only_kept_is_suggested_and_not_copied(sandbox, shop):
    use(sandbox, sandbox.repo("alike", "pnpm-lock.yaml"), None)
    entry = keep(sandbox, shop)
    assert statuses(sandbox) == {"shop": "kept"}
    assert f"`rematch library move {entry} shared`" in sandbox.run("digest").stdout


def test_under_strict_an_entry_that_is_only_kept_is_copied(sandbox, shop):
    sandbox.run("config", "set", "providers.keep-policy", "strict")
    use(sandbox, sandbox.repo("alike", "pnpm-lock.yaml"), None)
    keep(sandbox, shop)
    assert statuses(sandbox) == {"shop": "kept", "alike": "provisional"}
