"""A project outlives its names, and unrelated projects stay apart."""

import random
import shutil
import time

import pytest

from rematch_core.api import Run, ToolCall, find_project, run_phases
from rematch_core.traces.files import append
from rematch_core.traces.records import End, Start
from rematch_plugins.history.projects.command import join
from rematch_plugins.history.projects.stranded import stranded
from support.claude_files import Transcript
from support.machines import Machine, bare_remote, lesson
from support.records import NO_NPM, typed

OLD = "git@example.com:org/shop.git"
NEW = "git@example.com:me/store.git"
FILES = ["src/cart/totals.py", "src/cart/coupons.py", "src/billing/invoice.py"]


def work(sandbox, *paths):
    find_project.cache_clear()
    with sandbox.app() as app:
        run = run_phases(app, ["import"], Run(history=bool(paths), paths=paths))
    assert not run.failed, sandbox.warnings


def teach(sandbox, repo, name="tidy"):
    return sandbox.create(repo, name, "When finishing a change, tidy the imports.")


def offered(sandbox, folder):
    find_project.cache_clear()
    return [entry.name for entry in sandbox.live(folder).entries]


def visit(sandbox, folder):
    find_project.cache_clear()
    return sandbox.store_session(folder, [typed("hello")])


def branches(sandbox):
    with sandbox.app() as app:
        return {session.branch for session in app.sessions.all()} - {"shared"}


def rename_remote(sandbox, repo):
    sandbox.git(repo, "remote", "set-url", "origin", NEW)
    return repo


def fork(sandbox, repo):
    sandbox.git(repo, "remote", "rename", "origin", "upstream")
    sandbox.git(repo, "remote", "add", "origin", "git@example.com:me/shop.git")
    return repo


def clone_a_fork(sandbox, repo):
    clone = sandbox.repo("mine", remote="git@example.com:me/shop.git")
    sandbox.git(clone, "remote", "add", "upstream", OLD)
    return clone


def drop_remote(sandbox, repo):
    sandbox.git(repo, "remote", "remove", "origin")
    return repo


def move(sandbox, repo):
    return repo.rename(repo.with_name("store"))


def move_to_another_disk(sandbox, repo):
    copy = shutil.copytree(repo, repo.with_name("store"))
    shutil.rmtree(repo)
    return copy


CHANGES = [(OLD, rename_remote), (OLD, fork), (OLD, clone_a_fork), (OLD, drop_remote), ("", move)]


@pytest.mark.parametrize(("remote", "change"), CHANGES)
def test_a_hook_denies_in_the_first_session_after_a_change(sandbox, remote, change):
    repo = sandbox.repo("shop", remote=remote)
    sandbox.create(repo, "no-npm", approve=True, hook=NO_NPM)
    repo = change(sandbox, repo)
    find_project.cache_clear()
    assert sandbox.live(repo).handle(ToolCall(id="1", tool="shell", command="npm install")).deny


@pytest.mark.parametrize(("remote", "change"), CHANGES)
def test_entries_and_sessions_end_in_one_branch(sandbox, remote, change):
    repo = sandbox.repo("shop", remote=remote)
    teach(sandbox, repo)
    visit(sandbox, repo)
    visit(sandbox, repo := change(sandbox, repo))
    work(sandbox)
    assert (
        branches(sandbox)
        == {sandbox.entries()["tidy"]["branch"]}
        == {find_project(str(repo)).branch}
    )


def released_session(sandbox, name, cwd, branch, commit=""):
    """A session as release 0.1.0 indexed it, which noted no repository's mark."""
    key = f"test/{name}"
    with sandbox.app() as app:
        at = 2e9 + app.sessions.totals()["sessions"]
        append(
            app.traces.part(key),
            [Start(at=at, cwd=str(cwd), branch=branch, commit=commit), End(at=at)],
        )
        app.projects.locate = lambda folder: None
        app.projects.branch_of = lambda session: session.branch
        app.sessions.index(key)


@pytest.mark.parametrize(
    ("remote", "change"), [(OLD, rename_remote), ("", move), ("", move_to_another_disk)]
)
def test_a_change_made_before_the_upgrade_is_followed(sandbox, remote, change):
    repo = sandbox.repo("shop", remote=remote)
    project = find_project(str(repo))
    released_session(sandbox, "a", repo, project.branch, project.commit())
    repo = change(sandbox, repo)
    find_project.cache_clear()
    released_session(sandbox, "b", repo, find_project(str(repo)).branch)
    work(sandbox)
    assert branches(sandbox) == {find_project(str(repo)).branch}


def test_a_created_lesson_follows_a_remote_that_changed_before_the_upgrade(sandbox, monkeypatch):
    monkeypatch.chdir(repo := sandbox.repo("shop", remote=OLD))
    with sandbox.app() as app:
        app.projects.locate = lambda folder: None
        app.sessions.record_request("tidy up", find_project(str(repo)).branch)
    time.sleep(0.05)  # file times are coarser than the clock
    rename_remote(sandbox, repo)
    work(sandbox)
    assert branches(sandbox) == {find_project(str(repo)).branch}


def test_a_lesson_created_for_another_project_joins_nothing(sandbox, shop):
    other = sandbox.repo("other", remote=OLD)
    sandbox.run("create", "--no-model", "--branch", other, "use pnpm, not npm", cwd=shop)
    sandbox.git(shop, "config", "core.autocrlf", "false")
    work(sandbox)
    assert offered(sandbox, shop) == []


def test_what_the_release_joined_in_error_is_taken_apart(sandbox):
    code = sandbox.folder / "work"
    for name in (".git", "a", "b"):
        (code / name).mkdir(parents=True)
    for name in "ab":
        released_session(sandbox, name, code / name, find_project(str(code)).branch)
        tree = sandbox.home / ".cursor" / "worktrees" / f"repo-{name}" / "x"
        released_session(sandbox, f"tree-{name}", tree, find_project(str(sandbox.home)).branch)
    work(sandbox)
    assert len(branches(sandbox)) == 4


@pytest.mark.parametrize("remote", ["", NEW])
@pytest.mark.parametrize("followed_first", [True, False])
def test_a_new_repository_in_a_folder_that_was_left_gets_nothing(sandbox, remote, followed_first):
    teach(sandbox, repo := sandbox.repo("shop"))
    moved = move(sandbox, repo)
    if followed_first:
        visit(sandbox, moved)
        work(sandbox)
    tenant = sandbox.repo("shop", "other", remote=remote)
    for folder in (tenant, moved):
        visit(sandbox, folder)
        work(sandbox)
    assert offered(sandbox, tenant) == []
    assert offered(sandbox, moved) == ["tidy"]


def test_two_projects_from_one_template_stay_apart(sandbox):
    for name in ("shop", "blog"):
        visit(sandbox, repo := sandbox.repo(name, remote="git@example.com:org/template.git"))
        sandbox.git(repo, "remote", "set-url", "origin", f"git@example.com:me/{name}.git")
        teach(sandbox, repo, f"tidy-{name}")
        work(sandbox)
    assert offered(sandbox, repo) == ["tidy-blog"]


def test_a_remote_that_is_changed_back_keeps_its_lessons(sandbox):
    teach(sandbox, repo := sandbox.repo("shop", remote=OLD))
    for url in (NEW, OLD):
        sandbox.git(repo, "remote", "set-url", "origin", url)
        work(sandbox)
    assert offered(sandbox, repo) == ["tidy"]


def test_doctor_names_stranded_lessons_and_its_command_joins_them(sandbox):
    teach(sandbox, repo := sandbox.repo("shop", remote=OLD))
    shutil.rmtree(repo)
    repo = sandbox.repo("shop", "other", remote=NEW)
    work(sandbox)
    assert offered(sandbox, repo) == []
    with sandbox.app() as app:
        [item] = stranded(app)
    assert "tidy" in item.text
    sandbox.run(*item.data["fix"].split()[1:])
    assert offered(sandbox, repo) == ["tidy"]
    with sandbox.app() as app:
        assert list(stranded(app)) == []


def test_a_join_outlasts_a_repair(sandbox, shop):
    visit(sandbox, shop)
    visit(sandbox, "/gone/elsewhere")
    with sandbox.app() as app:
        join(app, "/gone/elsewhere", str(shop))
        app.store.execute("DELETE FROM sessions")
    sandbox.run("doctor", "--repair", status=None)
    assert branches(sandbox) == {find_project(str(shop)).branch}


def test_a_machine_with_the_old_remote_keeps_lessons_that_another_has_moved(sandbox):
    first = Machine(sandbox, "first")
    second = Machine(sandbox, "second")
    second.root = sandbox.root
    first.join(remote := bare_remote(sandbox), create=True)
    second.join(remote)
    old = find_project(str(repo := sandbox.repo("shop", remote=OLD))).branch
    state = first.stage(lesson("tidy"), old)
    with first.app() as app:
        join(app, old, str(sandbox.repo("store", remote=NEW)))
    first.sync()
    second.sync()
    work(sandbox)
    assert offered(sandbox, repo) == [state.name]


def session(folder, *calls, files=()):
    transcript = Transcript(folder).prompt("hello")
    for command, output in calls:
        transcript.shell(command, output)
    for file in files:
        transcript.call("Read", {"file_path": f"{folder}/{file}"})
    return transcript


def push(name):
    return "git push -u origin HEAD 2>&1", f"To example.com:org/{name}.git\n * [new branch] a -> a"


def projects(sandbox, *transcripts):
    """The sessions' folders, grouped by branch."""
    work(sandbox, *(transcript.save(sandbox.folder / "history") for transcript in transcripts))
    with sandbox.app() as app:
        return sorted(sorted({s.cwd for s in app.sessions.of_branch(b)}) for b in branches(sandbox))


LAYOUTS = [
    "/Users/me/conductor/workspaces/{repo}/{tree}",
    "/Users/me/code/{repo}.worktrees/feat/{tree}",
    "/Users/me/code/{repo}-worktrees/{tree}",
    "/Users/me/code/{repo}__worktrees/{tree}",
    "/Users/me/code/{repo}/.worktrees/{tree}",
    "/Users/me/code/{repo}/.claude/worktrees/{tree}",
    "/Users/me/code/.worktrees/{repo}/{tree}",
    "/Users/me/.cursor/worktrees/{repo}/{tree}",
    "/Users/me/.codex/worktrees/{id}/{repo}",
    "/Users/me/worktrees/{repo}/fix/{tree}",
    "/Users/me/somemanager/worktrees/{repo}/{tree}",
    "C:\\Users\\me\\.tool\\worktrees\\{repo}\\{tree}",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_removed_worktrees_are_one_project_for_each_repository(sandbox, layout):
    wanted = [
        sorted(
            layout.format(repo=repo, tree=tree, id=f"{n}f3{len(repo)}")
            for n, tree in enumerate(["oslo", "rome"])
        )
        for repo in ("blogs", "shop")
    ]
    assert projects(sandbox, *(session(f) for group in wanted for f in group)) == sorted(wanted)


def test_removed_worktrees_join_the_checkout_that_they_are_named_after(sandbox, shop):
    folders = [
        str(shop),
        f"{shop}.worktrees/feat/a",
        f"{sandbox.home}/conductor/workspaces/shop/oslo",
    ]
    assert projects(sandbox, *map(session, folders)) == [sorted(folders)]
    assert branches(sandbox) == {find_project(str(shop)).branch}


@pytest.mark.parametrize("seed", range(5))
def test_pushes_place_folders_of_any_layout_in_any_order(sandbox, seed):
    chance = random.Random(seed)
    homes = {f"/pool/{number}": chance.choice(["shop", "blog", "wiki"]) for number in range(12)}
    transcripts = [session(folder, push(repo), files=FILES) for folder, repo in homes.items()]
    chance.shuffle(transcripts)
    wanted = [sorted(f for f in homes if homes[f] == repo) for repo in set(homes.values())]
    assert projects(sandbox, *transcripts) == sorted(wanted)


def test_a_commit_made_in_a_removed_folder_places_it(sandbox, shop):
    made = (
        "git commit -m Start",
        f"[topic {sandbox.git(shop, 'rev-parse', '--short', 'HEAD')}] Start",
    )
    assert len(projects(sandbox, session(shop), session("/pool/1", made))) == 1


def test_shared_files_place_a_folder_whose_path_hints_at_the_project(sandbox):
    repo = sandbox.repo("shop", *FILES)
    assert len(projects(sandbox, session(repo), session("/pool/shop-oslo", files=FILES))) == 1


def test_a_folder_among_a_projects_checkouts_is_placed_with_them(sandbox):
    placed = [session(f"/pool/shop/{name}", push("shop")) for name in ("oslo", "rome")]
    assert len(projects(sandbox, *placed, session("/pool/shop/lima"))) == 1


USUAL = ["package.json", "src/app/page.tsx", "src/lib/utils.ts", "src/components/ui/button.tsx"]
APART = {
    "folders side by side": [
        session("/code/shop", files=USUAL),
        session("/code/blog", files=USUAL),
    ],
    "a person's own workspaces": [
        session(f"/home/me/workspaces/acme/{name}") for name in ("api", "web")
    ],
    "a flat folder of worktrees": [
        session(f"/home/me/.tool/worktrees/{name}") for name in ("a", "b")
    ],
    "a manager's flat folder": [session(f"/opt/manager/worktrees/{name}") for name in ("a", "b")],
    "copies of one starter": [
        session(f"/home/me/jobs/{name}", files=FILES) for name in ("acme", "beta")
    ],
    "a task with two repositories": [
        *(session(f"/home/me/.tool/worktrees/login/{name}") for name in ("api", "web")),
        session("/code/api"),
    ],
    "a home folder in git": [session("/home/me", push("dotfiles")), session("/home/me/shop")],
    "one name and two remotes": [
        session(f"/home/me/.tool/worktrees/api/{name}", push(name)) for name in ("ours", "theirs")
    ],
    "a push from elsewhere": [
        session("/notes", ("cd /code/shop", ""), push("shop")),
        session("/diary", ("git -C /code/shop push", push("shop")[1])),
        session("/code/shop", push("shop")),
    ],
    "one template": [
        session(
            f"/code/{name}",
            ("git remote -v", "origin\texample.com:org/template.git (fetch)"),
            (f"git remote set-url origin example.com:org/{name}.git", ""),
            push(name),
        )
        for name in ("shop", "blog")
    ],
}


@pytest.mark.parametrize("case", APART)
def test_unrelated_folders_stay_apart(sandbox, case):
    assert len(projects(sandbox, *APART[case])) == len(APART[case])
