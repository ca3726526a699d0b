"""A pytest plugin for `nox -s wine`, where there is no git and no POSIX shell."""

from pathlib import Path

import pytest

from rematch_core.testing import environment
from rematch_core.testing.sandbox import Sandbox


def repo_without_git(sandbox, name, *files, remote=""):
    """rematch reads git's files directly, and these are the ones that it needs."""
    folder = sandbox.folder / "code" / name
    texts = dict.fromkeys(files, "") | {
        ".git/HEAD": "ref: refs/heads/main\n",
        ".git/refs/heads/main": "1" * 40 + "\n",
        ".git/description": "",
        ".git/config": f'[remote "origin"]\n\turl = {remote}\n' if remote else "",
    }
    for file, text in texts.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(text.encode())
    return folder


@pytest.fixture(autouse=True)
def _without_git(monkeypatch):
    monkeypatch.setattr(environment, "_git_folder", lambda: Path("C:/no git"))
    monkeypatch.setattr(Sandbox, "repo", repo_without_git)
    monkeypatch.setattr(Sandbox, "git", lambda *_: pytest.skip("it needs git"))
