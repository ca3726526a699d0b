"""The questions that features ask git, in repositories of either object format."""

import pytest

from rematch_plugins.batch.checkouts import SourceCommit
from rematch_plugins.kit.git import FILE, FOLDER, Git, user_settings


@pytest.fixture(params=["sha1", "sha256"])
def git(sandbox, request):
    folder = sandbox.folder / "shop"
    (folder / "docs").mkdir(parents=True)
    (folder / "docs" / "café menu.md").write_text("tea\n")
    git = Git(folder)
    git("init", "-b", "trunk", f"--object-format={request.param}")
    git("add", "-A")
    git("commit", "-m", "Start")
    return git


def test_a_commit_gives_its_tree_parents_and_message(git):
    first = git.resolve("HEAD")
    git("commit", "--allow-empty", "-m", "Title\n\nparent of nothing")
    commit = git.commit("HEAD")
    assert commit.tree == git("rev-parse", "HEAD^{tree}")
    assert commit.parents == [first]
    assert commit.message == "Title\n\nparent of nothing"
    assert commit.anonymous


@pytest.mark.parametrize("name", ["missing", "--all", "HEAD:docs"])
def test_what_is_no_commit_resolves_to_nothing(git, name):
    assert git.resolve(name) == ""


def test_a_tree_is_listed_one_level_deep(git):
    assert {path: item.mode for path, item in git.tree("HEAD").items()} == {"docs": FOLDER}


def test_a_whole_tree_is_listed_with_sizes(git):
    blob = git("rev-parse", "HEAD:docs/café menu.md")
    assert git.tree("HEAD", recursive=True, sizes=True) == {"docs/café menu.md": (FILE, blob, 4)}


def test_a_remote_names_its_default_branch(git):
    git("branch", "other")
    tip = git.resolve("HEAD")
    refs = git.remote_refs(str(git.folder), "HEAD", "refs/heads/other")
    assert refs.default == "trunk"
    assert refs.heads == {"HEAD": tip, "other": tip}


def test_a_rollout_is_checked_out_in_the_same_format(git, sandbox):
    clone = sandbox.folder / "clone"
    SourceCommit(git.folder, git.resolve("HEAD")).check_out(clone)
    assert Git(clone).resolve("HEAD") == git.resolve("HEAD")
    assert (clone / "docs" / "café menu.md").read_text() == "tea\n"


@pytest.mark.parametrize("named_by", ["environment", "settings"])
def test_a_rollout_takes_no_hook_from_the_users_template(git, sandbox, monkeypatch, named_by):
    template = sandbox.folder / "template"
    (template / "hooks").mkdir(parents=True)
    (template / "hooks" / "pre-commit").write_text("#!/bin/sh\n")
    if named_by == "environment":
        monkeypatch.setenv("GIT_TEMPLATE_DIR", str(template))
    else:
        git("config", "--global", "init.templateDir", template)
    clone = sandbox.folder / "clone"
    SourceCommit(git.folder, git.resolve("HEAD")).check_out(clone)
    assert not (clone / ".git" / "hooks").exists()


def test_a_repository_has_its_own_user(git):
    git("config", "user.name", "Shop Keeper")
    assert user_settings(git.folder)[-1] == ("user.name", "Shop Keeper")
