"""A team's repository with a bare remote, and quick ways to stage and ship entries."""

from rematch_core.api import Entry, find_project
from rematch_plugins.sharing.ship.command import ship as ship_command

TRIGGER = "When adding packages, use pnpm, never npm."
LAW = "## Laws\n- Add each package with pnpm add.\n"


class Team:
    def __init__(self, sandbox, files=None, links=None, name="shop"):
        self.sandbox = sandbox
        self.remote = sandbox.folder / f"{name}.git"
        sandbox.git(sandbox.folder, "init", "-q", "--bare", "-b", "main", self.remote)
        self.repo = sandbox.repo(name, "README.md", remote=str(self.remote))
        for path, target in (links or {}).items():
            (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / path).symlink_to(target)
        self.commit(self.repo, files or {})
        self.git("push", "-q", "-u", "origin", "main")

    def git(self, *arguments):
        return self.sandbox.git(self.repo, *arguments)

    def there(self, *arguments):
        return self.sandbox.git(self.remote, *arguments)

    def commit(self, folder, files):
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
        self.sandbox.git(folder, "add", "-A")
        self.sandbox.git(folder, "commit", "-q", "--allow-empty", "-m", "Change")

    def branches(self):
        return self.there("branch", "--list", "--format=%(refname:short)", "rematch/*").split()

    def changed(self):
        [branch] = self.branches()
        return self.there("diff", "--name-only", f"main...{branch}").split()

    def file(self, path):
        return self.there("show", f"{self.branches()[0]}:{path}")

    def message(self):
        return self.there("log", "-1", "--format=%B", self.branches()[0])

    def ship(self, *names, **options):
        with self.sandbox.app() as app:
            ship_command(app, list(names), **{"repo": self.repo, "push": True} | options)

    def clone(self, name="teammate"):
        self.sandbox.git(self.sandbox.folder, "clone", "-q", self.remote, name)
        return self.sandbox.folder / name

    def merge(self, *options):
        """A teammate merges every shipped branch. Returns their checkout."""
        clone = self.clone()
        for branch in self.branches():
            self.sandbox.git(clone, "merge", "-q", *options or ["--no-ff"], f"origin/{branch}")
        self.commit(clone, {})
        self.sandbox.git(clone, "push", "-q")
        return clone


def stage(
    sandbox,
    repo,
    name="use-pnpm",
    trigger=TRIGGER,
    body=LAW,
    *,
    approve=True,
    said="a request",
    **spec,
):
    """Stage an entry, or amend the one of that name, and approve what waits.

    `repo` is None for `shared`.
    """
    entry = Entry.read(sandbox.write_entry(name, trigger, body, **spec))
    branch = find_project(str(repo)).branch if repo else "shared"
    with sandbox.app() as app:
        evidence = [app.sessions.record_request(said, branch)]
        if known := [state for state in app.library.entries(branch) if state.name == name]:
            state = app.gate.amend(known[0].id, entry, evidence, actor="user", hold=True)
        else:
            state = app.gate.stage(entry, branch, "create", evidence, hold=True)
        return (
            app.gate.approve(state.id, state.current.hash) if approve and state.pending else state
        )


def set_policy(sandbox, **settings):
    with sandbox.app() as app:
        app.save_settings(app.settings | settings)


def name_the_user(sandbox):
    sandbox.git(sandbox.home, "config", "--global", "user.name", "Zyx Quorble")
    sandbox.git(sandbox.home, "config", "--global", "user.email", "zq@corp.example")
