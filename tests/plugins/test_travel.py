"""Drift, family splits, transfer and promotion."""

import re
from datetime import date, timedelta

import pytest

from rematch_core.api import Runtime, TurnEnd, find_project
from rematch_plugins.counting.model_family import family, family_pattern
from rematch_plugins.counting.rivals import are_near
from support.records import PNPM, ran, work

TRIGGER = "When adding packages, use pnpm."


def use(sandbox, repo, entry, command="pnpm i", model="claude-opus-5-6", times=1):
    for _ in range(times):
        sandbox.store_session(repo, [*ran(command), TurnEnd(model=model)], offered=[entry] if entry else [])
    return work(sandbox, "count")


def keep(sandbox, repo, body="", trigger=TRIGGER, **spec):
    entry = sandbox.create(repo, "use-pnpm", trigger, body, **PNPM | spec)["id"]
    use(sandbox, repo, entry, times=4)
    return entry


def statuses(sandbox):
    return {entry["branch"].rsplit("-", 1)[0]: entry["status"] for entry in sandbox.json("library", "ls")}


def offered(sandbox, repo, model=""):
    session = Runtime(sandbox.root, "claude-code").session("new", str(repo))
    session.model = model
    return [entry.name for entry in session.entries]


@pytest.mark.parametrize("lost", ["pnpm-lock.yaml", "tools/add.sh"])
def test_an_entry_goes_stale_once_when_a_file_goes_and_can_earn_kept_again(sandbox, lost):
    repo = sandbox.repo("shop", "pnpm-lock.yaml", "tools/add.sh")
    body = "## Laws\n- Use `tools/add.sh`, and never write node.js or a missing/file.txt.\n"
    entry = keep(sandbox, repo, body, when=PNPM["when"] | {"repo_has": ["pnpm-lock.yaml"]})
    assert work(sandbox, "count")["use-pnpm"].status == "kept"
    (repo / lost).unlink()
    assert work(sandbox, "count")["use-pnpm"].status == "stale"
    assert use(sandbox, repo, entry, times=3)["use-pnpm"].status == "stale"
    assert use(sandbox, repo, entry)["use-pnpm"].status == "kept"


@pytest.mark.parametrize(("days", "status"), [(180, "kept"), (181, "stale")])
def test_a_fact_over_180_days_old_makes_an_entry_stale(sandbox, shop, days, status):
    keep(sandbox, shop, f"## Facts\n- The store is shared (as_of {date.today() - timedelta(days)}).\n")
    assert statuses(sandbox) == {"shop": status}


@pytest.mark.parametrize(("model", "status"), [("claude-opus-6", "kept"), ("gpt-6.3-astra", "stale")])
def test_a_new_model_family_that_takes_over_makes_an_entry_stale(sandbox, shop, model, status):
    entry = keep(sandbox, shop)
    assert use(sandbox, shop, entry, "ls", model, times=4)["use-pnpm"].status == "kept"
    assert use(sandbox, shop, entry, "ls", model)["use-pnpm"].status == status


def test_a_familys_pattern_finds_its_models_and_no_others():
    models = {
        "claude-opus": ["claude-opus-5-6", "anthropic/claude-3-opus-20240229", "us.anthropic.claude-opus-4-v1:0"],
        "claude-haiku": ["claude-haiku-4-5"],
        "gpt": ["gpt-5.5", "openai/o3-mini"],
        "qwen": ["Qwen/Qwen3-Coder", "qwen2.5:7b"],
        "olmo": ["olmo-2"],
    }
    for name, members in models.items():
        assert {family(model) for model in members} == {name}
        assert [m for ms in models.values() for m in ms if re.search(family_pattern(name), m)] == members


def test_an_entry_that_is_clean_on_one_family_and_recurs_on_another_is_split(sandbox, shop):
    entry = sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)["id"]
    use(sandbox, shop, entry, times=3)
    states = use(sandbox, shop, entry, "npm i", "gpt-5.5", times=2)
    assert (states["use-pnpm"].status, states["use-pnpm-gpt"].status) == ("provisional", "provisional")
    for model, name in (("gpt-6", "use-pnpm-gpt"), ("claude-opus-5-6", "use-pnpm"), ("qwen3", "use-pnpm")):
        assert offered(sandbox, shop, model) == [name]
    assert use(sandbox, shop, entry)["use-pnpm"].status == "kept"
    states = use(sandbox, shop, states["use-pnpm-gpt"].id, "npm i", "gpt-5.5")
    assert states["enforce-use-pnpm-gpt"].pending == ["hook"]


def test_a_kept_entry_goes_on_probation_in_similar_repositories_only(sandbox):
    files = {"alike": "pnpm-lock.yaml", "npm": "package-lock.json", "bare": "package.json", "python": "uv.lock"}
    repos = {name: sandbox.repo(name, file) for name, file in files.items()}
    for repo in repos.values():
        use(sandbox, repo, None)
    keep(sandbox, sandbox.repo("shop", "pnpm-lock.yaml"))
    assert statuses(sandbox) == {"shop": "kept", "alike": "provisional"}
    assert offered(sandbox, repos["alike"]) == ["use-pnpm"]
    sandbox.run("library", "retire", f"{find_project(str(repos['alike'])).branch}/use-pnpm")
    work(sandbox, "count")
    assert statuses(sandbox) == {"shop": "kept", "alike": "retired"}


def test_an_entry_with_workspace_facts_stays_at_home(sandbox, shop):
    use(sandbox, sandbox.repo("alike", "pnpm-lock.yaml"), None)
    keep(sandbox, shop, f"## Facts\n- The billing service owns the invoices table (as_of {date.today()}).\n")
    assert statuses(sandbox) == {"shop": "kept"}


def test_a_lesson_about_the_user_goes_to_every_branch_at_once(sandbox, shop):
    sandbox.create(shop, "no-co-author", "When committing, add no co-author line.", transfer=True)
    assert offered(sandbox, sandbox.repo("other")) == ["no-co-author"]


def test_a_transferred_copy_that_is_kept_promotes_the_entry(sandbox, shop):
    use(sandbox, alike := sandbox.repo("alike", "pnpm-lock.yaml"), None)
    original = keep(sandbox, shop)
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


FOR_PNPM, FOR_NPM = "When adding packages, use pnpm, not npm.", "When adding packages, use npm, not pnpm."


def ask_for_npm(sandbox, repo):
    return sandbox.create(repo, "use-npm", FOR_NPM, when=PNPM["when"], mistake={"command": "^pnpm "})["id"]


def test_no_copy_goes_where_the_opposite_lesson_is_active(sandbox, shop):
    use(sandbox, other := sandbox.repo("other", "pnpm-lock.yaml"), None)
    opposite = ask_for_npm(sandbox, other)
    keep(sandbox, shop, trigger=FOR_PNPM)
    assert offered(sandbox, other) == ["use-npm"]
    sandbox.run("library", "retire", opposite)
    work(sandbox, "count")
    assert offered(sandbox, other) == ["use-pnpm"]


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
    assert [offered(sandbox, repo) for repo in (other, one, two)] == [["use-npm"], ["use-pnpm"], ["use-pnpm-2"]]
    assert use(sandbox, two, states["use-pnpm-2"].id)["use-pnpm-2"].status == "kept"


@pytest.mark.parametrize(
    ("other", "near"),
    [
        (FOR_NPM, True),
        ("use npm, not pnpm", True),
        ("When adding packages, use yarn, not npm.", True),
        ("When adding packages, pin their versions.", False),
        ("Publish with npm from the release job.", False),
    ],
)
def test_a_reversal_is_near_and_a_neighbouring_lesson_is_not(other, near):
    assert are_near(FOR_PNPM, other) == are_near(other, FOR_PNPM) == near
