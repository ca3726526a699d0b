"""Shipping to a fork, and pull requests through a stand-in for gh that only records."""

import hashlib
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer import Exit

from rematch_core.api import RematchError
from rematch_plugins.sharing.ship.git_branch import open_request
from rematch_plugins.sharing.ship.tree import check_path
from support.records import NO_NPM, PNPM, ran, work
from support.sharing import Team, stage

PLACE = "packages/agent/skills/use-pnpm"
#: From `gh pr create|list|edit --help`: each subcommand's flags, and whether they take a value.
MANUAL = (Path(__file__).parents[2] / "fixtures/gh/pr-flags-2.23.0.txt").read_text().splitlines()


def record_gh(sandbox):
    """It has an open request once it has been asked to create one."""
    log = sandbox.folder / "gh"
    log.mkdir()
    sandbox.program(
        "gh",
        f"""cd "{log}"; printf '%s\\n' "$@" > "$2.arguments"; cat > "$2.body"
        if [ "$2" = create ]; then echo https://github.com/me/omp/pull/7
        elif [ -f create.body ]; then echo '[{{"url": "https://github.com/me/omp/pull/7"}}]'; else echo '[]'; fi""",  # noqa: E501
    )
    return log


def flags(log, subcommand):
    words = iter(
        (log / f"{subcommand}.arguments").read_text().splitlines()[2 + (subcommand == "edit") :]
    )
    given_flags = dict(zip(words, words, strict=True))
    assert all(f"{subcommand} {flag} VALUE" in MANUAL for flag in given_flags)
    return given_flags


def test_a_rule_with_no_vote_yet_is_shipped_with_what_came_before_it(sandbox):
    fork = Team(sandbox, name="omp")
    shop = sandbox.repo("shop")
    for command in ("npm i", "npm i", "pnpm i"):
        sandbox.store_session(shop, ran(command), at=time.time() - 100)
    stage(sandbox, shop, fork_path=PLACE, **PNPM)
    fork.ship("use-pnpm", scope="fork", push=True)
    assert "Before the entry: 2 mistakes in 3 sessions" in fork.message()


def test_the_request_holds_the_built_fingerprint_and_the_counters_before_and_after(sandbox, capsys):
    fork = Team(sandbox, name="omp")
    shop = sandbox.repo("shop")
    log = record_gh(sandbox)
    fork.git("remote", "set-url", "origin", "git@github.com:me/omp.git")
    fork.git("config", f"url.{fork.remote}.insteadOf", "git@github.com:me/omp.git")
    for command in ("npm i", "npm i", "pnpm i"):
        sandbox.store_session(shop, ran(command), at=time.time() - 100)
    entry = stage(sandbox, shop, fork_path=PLACE, **PNPM)
    sandbox.store_session(shop, ran("pnpm i"), offered=[entry.id])
    work(sandbox, "count")
    fork.ship("use-pnpm", scope="fork", pr=True)
    assert "Opened https://github.com/me/omp/pull/7" in capsys.readouterr().out
    assert fork.changed() == [f"{PLACE}/SKILL.md", f"{PLACE}/entry.json"]
    sandbox.git(reviewer := fork.clone(), "switch", "-q", fork.branches()[0])
    sums = "".join(
        f"{hashlib.sha256((reviewer / p).read_bytes()).hexdigest()}  {p}\n" for p in fork.changed()
    )
    sandbox.store_session(shop, ran("pnpm i"), offered=[entry.id])
    work(sandbox, "count")
    fork.ship("use-pnpm", scope="fork", pr=True)
    created, edited = ((log / f"{name}.body").read_text() for name in ("create", "edit"))
    assert f"Built fingerprint: sha256:{hashlib.sha256(sums.encode()).hexdigest()}" in created
    assert "Before the entry: 2 mistakes in 3 sessions" in created
    assert "After the entry: 0 mistakes in 1 session " in created
    assert "After the entry: 0 mistakes in 2 sessions" in edited
    assert edited in fork.message()
    where = {"--head": fork.branches()[0], "--base": "main", "--repo": "github.com/me/omp"}
    text = {"--title": "Build in the skill use-pnpm", "--body-file": "-"}
    assert flags(log, "create") == where | text
    assert flags(log, "list") == where | {"--state": "open", "--json": "url"}
    assert flags(log, "edit") == text | {"--repo": "github.com/me/omp"}


def test_a_build_runs_in_a_scratch_copy_and_a_failed_one_ships_nothing(sandbox):
    fork = Team(sandbox, {"build.sh": f"cat {PLACE}/SKILL.md > binary\n"})
    stage(sandbox, None, fork_path=PLACE)
    with pytest.raises(Exit):
        fork.ship("use-pnpm", scope="fork", settings=["build=false", "artifact=binary"])
    assert (fork.branches(), "exited with 1" in sandbox.warnings[0]) == ([], True)
    fork.ship("use-pnpm", scope="fork", settings=["build=sh build.sh", "artifact=binary"])
    built = hashlib.sha256(f"{fork.file(f'{PLACE}/SKILL.md')}\n".encode()).hexdigest()
    assert f"Artifact fingerprint: sha256:{built}" in fork.message()
    assert not (fork.repo / "binary").exists()


@pytest.mark.parametrize(
    ("spec", "files"),
    [
        ({"fork_path": "prompts/pnpm.md"}, ["prompts/pnpm.md"]),
        ({"fork_path": "hooks/pnpm/", "trigger": "", "hook": NO_NPM}, ["hooks/pnpm/entry.json"]),
    ],
)
def test_a_document_or_a_hook_can_be_shipped_twice(sandbox, spec, files):
    fork = Team(sandbox)
    stage(sandbox, None, **spec)
    for _ in range(2):
        fork.ship("use-pnpm", scope="fork")
    assert fork.changed() == files


def test_a_fork_path_writes_nowhere_else(sandbox):
    outside = sandbox.folder / "outside"
    outside.mkdir()
    fork = Team(
        sandbox, {"src/main.ts": ""}, {"out": outside, "up": "..", "loop": "loop", "in": "src"}
    )
    paths = [
        "../x",
        "a/../../x",
        f"{outside}/x",
        "C:\\x",
        "a\\..\\x",
        ".git/hooks",
        "a/.GIT/x",
        ".",
        "out/x",
        "up/x",
    ]
    for path in [
        *paths,
        "loop/x",
        "in/x",
        "src",
        "README.md",
        "README.md/x",
        ".omp/AGENTS.md",
        None,
    ]:
        stage(sandbox, None, fork_path=path)
        with pytest.raises(Exit):
            fork.ship("use-pnpm", scope="fork", push=False)
    assert (fork.git("branch", "--list", "rematch/*"), list(outside.iterdir())) == ("", [])


@given(
    st.lists(
        st.sampled_from(["a", "é", ".", "..", "/", "\\", ".git", " ", ":", "\n", "~"]), max_size=6
    ).map("".join)
)
def test_a_path_that_passes_stays_inside(path):
    try:
        check_path(path)
    except RematchError:
        return
    place = Path("/nowhere/repo", path.replace("\\", "/")).resolve()
    assert Path("/nowhere/repo") in place.parents
    assert ".git" not in place.parts


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        (
            "https://me:hunter2@github.com/acme/shop.git",
            "https://github.com/acme/shop/compare/main...rematch/a?expand=1",
        ),
        (
            "ssh://git@github.com:22/acme/shop",
            "https://github.com/acme/shop/compare/main...rematch/a?expand=1",
        ),
        (
            "git@gitlab.com:acme/web/shop.git",
            "https://gitlab.com/acme/web/shop/-/merge_requests/new?",
        ),
        ("/srv/shop.git", "rematch/a to be merged into main at /srv/shop.git"),
    ],
)
def test_without_gh_the_address_is_given(sandbox, remote, address):
    assert address in open_request(sandbox.home, remote, "main", "rematch/a", "title", "body")


def test_when_gh_fails_its_reason_and_the_address_are_given(sandbox):
    sandbox.program("gh", "echo 'run gh auth login' >&2; exit 4")
    with pytest.raises(RematchError, match=r"(?s)was pushed.*gh auth login.*/acme/shop/compare/"):
        open_request(
            sandbox.home, "git@github.com:acme/shop.git", "main", "rematch/a", "title", "body"
        )
