import shutil

import pytest

from rematch_core.api import find_project


def branch(folder, remote=""):
    find_project.cache_clear()
    return find_project(str(folder), remote).branch


def test_worktrees_subfolders_links_and_local_clones_are_one_branch(sandbox):
    repo = sandbox.repo("shop", "web/a")
    sandbox.git(repo, "worktree", "add", sandbox.folder / "tree")
    sandbox.git(sandbox.folder, "clone", repo, "copy")
    (sandbox.folder / "link").symlink_to(repo)
    folders = [repo / "web", *(sandbox.folder / name for name in ("tree", "copy", "link"))]
    assert {branch(folder) for folder in folders} == {branch(repo)}


def test_clones_of_one_remote_are_one_branch_however_it_is_spelt(sandbox):
    urls = [
        "https://me:pass@example.com/Org/shop.git",
        "git@example.com:org/shop",
        "ssh://git@example.com:22/org/shop/",
    ]
    branches = {
        branch(sandbox.repo(f"clone{number}", remote=url)) for number, url in enumerate(urls)
    }
    assert branches == {branch("/gone", "https://example.com/org/shop")}
    assert branches.pop().startswith("shop-")


def test_two_folders_of_one_name_are_two_branches(sandbox):
    assert (
        len({branch(sandbox.repo("a/shop")), branch(sandbox.repo("b/shop")), branch("/gone/shop")})
        == 3
    )


def test_a_deleted_worktree_still_belongs_to_its_repository(sandbox):
    repo = sandbox.repo("shop", remote="git@example.com:org/shop.git")
    tree = repo / ".claude" / "worktrees" / "fix"
    sandbox.git(repo, "worktree", "add", tree)
    shutil.rmtree(tree)
    assert branch(tree / "src") == branch(repo)
    assert find_project(str(tree / "src")).relative(f"{tree}/src/a.py") == "src/a.py"


def test_a_repository_keeps_its_entries_when_it_gets_a_remote(sandbox):
    repo = sandbox.repo("shop")
    before = branch(repo)
    sandbox.git(repo, "remote", "add", "origin", "git@example.com:org/shop.git")
    assert branch(repo) != before
    assert before in find_project(str(repo)).branches


def test_a_home_folder_in_git_does_not_join_its_projects(sandbox):
    sandbox.git(sandbox.home, "init")
    for name in "ab":
        (sandbox.home / name).mkdir()
    assert branch(sandbox.home / "a") != branch(sandbox.home / "b")


def test_the_commit_is_read_from_loose_and_packed_refs(sandbox):
    repo = sandbox.repo("shop")
    loose = find_project(str(repo)).commit()
    sandbox.git(repo, "pack-refs", "--all")
    assert loose == find_project(str(repo)).commit() == sandbox.git(repo, "rev-parse", "HEAD")


def test_an_empty_git_folder_does_not_join_the_projects_below_it(sandbox):
    for name in (".git", "a", "b"):
        (sandbox.folder / name).mkdir()
    assert branch(sandbox.folder / "a") != branch(sandbox.folder / "b")


@pytest.mark.parametrize(
    ("path", "cwd", "expected"),
    [
        ("gen/b.ts", "web", "web/gen/b.ts"),
        ("./web/gen/c.ts", "", "web/gen/c.ts"),
        ("../web//gen/d.ts", "api", "web/gen/d.ts"),
        (".claude/worktrees/fix/web/e.ts", "", "web/e.ts"),
        ("skill://release", "web", "skill://release"),
    ],
)
def test_a_path_is_read_from_the_folder_of_its_call(sandbox, path, cwd, expected):
    repo = sandbox.repo("shop", "web/a.ts", "api/a.py")
    assert find_project(str(repo)).relative(path, str(repo / cwd)) == expected


@pytest.mark.parametrize("place", ["../elsewhere", "trees/fix"])
def test_a_path_in_the_current_worktree_starts_from_its_top(sandbox, place):
    repo = sandbox.repo("shop", "web/a.ts")
    sandbox.git(repo, "worktree", "add", "-q", place)
    tree = (repo / place).resolve()
    assert find_project(str(repo)).relative("gen/b.ts", str(tree / "web")) == "web/gen/b.ts"


def test_a_path_in_another_repository_stays_whole(sandbox):
    other = sandbox.repo("other", "web/a.ts")
    project = find_project(str(sandbox.repo("shop")))
    assert project.relative("web/a.ts", str(other)) == (other / "web/a.ts").as_posix()
