"""The git branch of a shipment.

It starts from the remote's main branch, so unpushed work never rides along.
"""

import hashlib
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from rematch_core.api import (
    RematchError,
    Shipment,
    ShipOrder,
    find_program,
    one_line,
    redact,
    run_bounded,
    shipping_mark,
    split_remote,
)
from rematch_plugins.kit.git import ANONYMOUS, HEADS, NO_PROMPTS, Git, GitFailure
from rematch_plugins.sharing.ship.tree import Tree

_OTHER_FORGES = {
    "gitlab": (
        "-/merge_requests/"
        "new?merge_request%5Bsource_branch%5D={head}&merge_request%5Btarget_branch%5D={base}"
    ),
    "bitbucket": "pull-requests/new?source={head}&dest={base}",
}
_SECONDS = 120

_TRAILER = "Rematch-Entry"
_USUAL_BASES = ("main", "master", "trunk")


def open_request(folder: Path, remote_url: str, base: str, head: str, title: str, body: str) -> str:
    """Returns a line for the user. A request that is open already gets the new title and body."""
    host, path = split_remote(remote_url)
    page = next((page for forge, page in _OTHER_FORGES.items() if forge in host), "")
    address = (page or "compare/{base}...{head}?expand=1").format(
        base=quote(base), head=quote(head)
    )
    if "." in host:
        by_hand = f"Open the pull request at https://{host}/{path}/{address}"
    else:
        by_hand = f"Ask for {head} to be merged into {base} at {redact(remote_url)}"
    program = find_program("gh")
    if page or not program:
        return by_hand
    # Left to choose, gh would address a fork's request to its upstream. A host with no dot is an
    # ssh alias.
    repo = []
    if host:
        repo = ["--repo", f"{host}/{path}" if "." in host else path]

    def gh(*arguments: str, stdin: str = "") -> str:
        env = {**os.environ, "GH_PROMPT_DISABLED": "1"}
        done = run_bounded(
            [program, "pr", *arguments, *repo], stdin=stdin, cwd=folder, env=env, seconds=_SECONDS
        )
        if done.returncode:
            raise RematchError(one_line(redact(done.stderr), 500))
        return done.stdout.strip()

    text = ("--title", title, "--body-file", "-")
    try:
        listed = json.loads(
            gh("list", "--head", head, "--base", base, "--state", "open", "--json", "url") or "[]"
        )
        if listed:
            gh("edit", listed[0]["url"], *text, stdin=body)
            return f"Updated {listed[0]['url']}"
        return f"Opened {gh('create', '--head', head, '--base', base, *text, stdin=body)}"
    except (RematchError, ValueError) as error:
        raise RematchError(f"{head} was pushed, but gh failed: {error}\n{by_hand}") from None


def branch_name(names: dict[str, str]) -> str:
    """`names` has the entries' names by id. The same entries always get the same branch."""
    if len(names) == 1:
        [(entry_id, name)] = names.items()
        return f"rematch/{name}-{entry_id[:6]}"
    digest = hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()
    return f"rematch/{len(names)}-rules-{digest[:6]}"


class Branch:
    def __init__(self, orders: Sequence[ShipOrder], name: str) -> None:
        """The orders differ only in what they say of their entries."""
        order = orders[0]
        top = Git(order.folder).maybe("rev-parse", "--show-toplevel")
        if not top:
            raise RematchError(
                f"{order.folder} is not in a git repository. Go to one, or name it with --repo."
            )
        self._order = order
        self._ids = [order.id for order in orders]
        self.name = name
        env: dict[str, str] = {}
        if not order.as_me:
            env |= ANONYMOUS
        if not sys.stdin.isatty():
            env |= NO_PROMPTS
        self._git = Git(Path(top), env)
        self._remote = self._choose_remote()
        self._tracking = f"refs/remotes/{self._remote}/"
        if order.push and not order.dry_run:
            self.base_name, self.base, self._pushed = self._ask_remote()
        else:
            self.base_name, self.base, self._pushed = self._known()
        # A branch under review grows, and keeps its reviewers' commits. After a merge it starts
        # again from the base.
        self._is_open = bool(self._pushed) and not self._is_merged()
        self.tree = Tree(self._git, self._pushed if self._is_open else self.base)

    def send(self, title: str, body: str, notes: list[str]) -> Shipment:
        """Commit the tree's changes, then push and open the request as ordered."""
        order = self._order
        files = sorted(self.tree.changes)
        if not files and not self._is_open:
            nothing = "It is there already, so there is nothing to ship."
            return Shipment(self.base_name, [], [*notes, nothing])
        if order.dry_run:
            plan = []
            if order.push:
                plan.append(f"It would be pushed to {self._remote}.")
            if order.pr:
                plan.append("A pull request would be opened.")
            return Shipment(self.name, files, [*notes, *plan, "", title, "", *body.splitlines()])
        trailers = "\n".join(f"{_TRAILER}: {entry_id}" for entry_id in self._ids)
        commit = self._commit(f"{title}\n\n{body}\n\n{trailers}")
        self._move_to(commit)
        if not order.push:
            return Shipment(
                self.name, files, [*notes, "Nothing was pushed. To send it, add --push or --pr."]
            )
        self._git(
            "push",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            self._remote,
            f"{commit}:refs/heads/{self.name}",
        )
        notes = [*notes, f"Pushed to {self._remote}."]
        if order.pr:
            url = self._git("config", f"remote.{self._remote}.url")
            notes.append(
                open_request(self._git.folder, url, self.base_name, self.name, title, body)
            )
        return Shipment(self.name, files, notes)

    def _choose_remote(self) -> str:
        remotes = self._git("remote").split()
        wanted = self._order.remote
        remote = wanted or (remotes[0] if len(remotes) == 1 else "origin")
        if remote not in remotes and (wanted or remotes or self._order.push):
            if remotes:
                choices = f"Choose one with --remote: {', '.join(remotes)}."
            else:
                choices = "Add one with `git remote add`."
            raise RematchError(f"The repository has no remote named {remote}. {choices}")
        return remote

    def _ask_remote(self) -> tuple[str, str, str]:
        """The base's name and commit, and the commit of our branch there, if it has one."""
        wanted = [HEADS + name for name in (self._order.base, *_USUAL_BASES, self.name) if name]
        refs = self._git.remote_refs(self._remote, "HEAD", *wanted)
        heads = set(refs.heads)
        if "HEAD" in heads:
            heads.add(refs.default)
        bases = self._bases(refs.default, *_USUAL_BASES)
        base = next((name for name in bases if name in heads), None)
        if base is None:
            raise RematchError(
                f"{self._remote} has no branch {bases[0]}. "
                "Push it first, or name another with --base."
            )
        names = [base, *heads & {self.name}]
        options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        self._git(
            "fetch",
            *options,
            "--",
            self._remote,
            *(f"+refs/heads/{n}:{self._tracking}{n}" for n in names),
        )
        pushed = self._git.resolve(self._tracking + self.name) if self.name in heads else ""
        return base, self._git.resolve(self._tracking + base), pushed

    def _bases(self, *guesses: str) -> list[str]:
        """The branches to try as the base, in order."""
        if self._order.base:
            return [self._order.base]
        return [name for name in guesses if name]

    def _known(self) -> tuple[str, str, str]:
        """The same from what was last fetched.

        With no remote branch to go by, a local one is the base.
        """
        default = self._git.maybe("symbolic-ref", f"{self._tracking}HEAD") or ""
        current = self._git.maybe("symbolic-ref", "HEAD") or ""
        names = self._bases(
            default.removeprefix(self._tracking), *_USUAL_BASES, current.removeprefix(HEADS)
        )
        for place in (self._tracking, HEADS):
            for name in names:
                if commit := self._git.resolve(place + name):
                    return name, commit, self._git.resolve(self._tracking + self.name)
        raise RematchError(
            f"There is no branch {self._order.base or 'with a commit'} to start from. "
            "Name one with --base."
        )

    def _is_merged(self) -> bool:
        """A squash or a rebase leaves other commits.

        The marks decide, as they outlast edits; else the files.
        """
        own = f"{self.base}...{self._pushed}"
        apart = f"{self.base}..{self._pushed}"
        by_mark = f"-G{'|'.join(map(shipping_mark, self._ids))}"
        if marked := self._names_changed(own, by_mark):
            return not marked & self._names_changed(apart, by_mark)
        return not self._names_changed(own) & self._names_changed(apart)

    def _names_changed(self, *arguments: str) -> set[str]:
        names = self._git("diff", "--name-only", "--no-renames", "-z", *arguments, "--")
        return set(names.split("\0")[:-1])

    def _commit(self, message: str) -> str:
        git = self._git
        tree = self.tree.store()
        parents = [self._pushed] if self._is_open else [self.base]
        # With the merged branch as a second parent, the push needs no force.
        if (
            self._pushed
            and not self._is_open
            and git.maybe("merge-base", "--is-ancestor", self._pushed, self.base) is None
        ):
            parents.append(self._pushed)
        if self._is_open:
            pushed = git.commit(self._pushed)
            if pushed.tree == tree and pushed.message == message:
                return self._pushed
        if local := git.resolve(HEADS + self.name):
            made = git.commit(local)
            as_asked = made.parents == parents and made.anonymous != self._order.as_me
            if (
                (local == self._pushed or as_asked)
                and made.tree == tree
                and made.message == message
            ):
                return local
        arguments = [word for parent in parents for word in ("-p", parent)]
        if self._order.as_me:
            signs = git.maybe("config", "--bool", "--get-all", "commit.gpgSign") or ""
            if "true" in signs:
                arguments.append("-S")
        return git("commit-tree", tree, *arguments, stdin=f"{message}\n".encode())

    def _move_to(self, commit: str) -> None:
        """Our own unpushed commits can be made again. The user's cannot."""
        ref = HEADS + self.name
        if self._git.resolve(ref):
            others = ("--not", commit, f"--exclude={self.name}", "--branches", "--remotes")
            if self._git("rev-list", "--invert-grep", f"--grep=^{_TRAILER}: ", ref, *others, "--"):
                raise RematchError(
                    f"{self.name} has commits of yours that are not pushed. "
                    "Push them, then ship again."
                )
        try:
            self._git("branch", "--force", "--no-track", self.name, commit)
        except GitFailure as error:
            raise RematchError(
                f"{error}\nIf {self.name} is checked out, switch to another branch first."
            ) from None
