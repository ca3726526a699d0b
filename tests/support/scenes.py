"""Roots in which each writing command has something to do, and what those leave outside a root.

A scene returns the values that its command lines need.
"""

import json
from contextlib import chdir
from pathlib import Path

from rematch_core.api import Run, ToolCall
from rematch_core.testing.scripted import ScriptedModel
from rematch_core.testing.wires import WIRES
from rematch_plugins.reflection.reflect.hear import hear_sessions
from rematch_plugins.sharing.lake.files import Folder
from rematch_plugins.sharing.lake.index import Index
from rematch_plugins.sharing.lake.tables import INDEXED
from rematch_plugins.sharing.profile.status import find_link
from support.batch import GOOD, Lab
from support.kept_entries import use
from support.machines import Machine, bare_remote, lesson
from support.places import PROJECT
from support.records import typed, work
from support.sharing import rule_files, stage
from support.used_root import fill

HOSTS = ("claude-code", "codex", "copilot", "gemini", "omp", "opencode", "pi")
SAMPLE = PROJECT / "tests" / "fixtures" / "formats" / "1"
_KEY = "a made-up key"
_REVIEWER = "---\nname: reviewer\ndescription: When a change is done, review it.\n---\nReview.\n"


def library(sandbox, shop):
    return {"session": fill(sandbox, shop)}


def history(sandbox, shop):
    other = sandbox.repo("other")
    names = library(sandbox, shop)
    stage(sandbox, other, "sort", "When editing, sort imports.")
    return names | {"other": other}


def authoring(sandbox, shop):
    library(sandbox, shop)
    opened = ToolCall(tool="read", paths=["skills/tidy/SKILL.md"])
    sandbox.store_session(shop, [typed("fix CI"), opened, typed("remember: pass the frozen flag")])
    with sandbox.app() as app:
        hear_sessions(app, Run())
    sections = [f"## Part {number}\n\n" + f"Mind step {number}.\n" * 200 for number in range(3)]
    return {
        "folder": sandbox.write_entry("brief", "When replying, be brief."),
        "large": sandbox.write_entry("large", "When building, take care.", "\n".join(sections)),
    }


def sharing(sandbox, shop):
    sandbox.git(shop, "remote", "add", "origin", bare_remote(sandbox, "code/team.git"))
    for path, text in rule_files("tabs", "When indenting, use tabs.").items():
        (shop / path).parent.mkdir(parents=True, exist_ok=True)
        (shop / path).write_text(text)
    sandbox.git(shop, "add", "-A")
    sandbox.git(shop, "commit", "-qm", "Add a rule")
    sandbox.git(shop, "push", "-q", "origin", "main")
    sandbox.git(sandbox.folder / "code" / "team.git", "symbolic-ref", "HEAD", "refs/heads/main")
    library(sandbox, shop)
    stage(sandbox, None, "brief", "When replying, be brief.")
    # Else an export that is run again would also have the worker's rows.
    work(sandbox, "reflect", "count", "maintain")
    return {"export": SAMPLE / "export", "lake": SAMPLE / "lake"}


def profile(sandbox, shop):
    """This machine and a laptop have both changed `rule`, and only the laptop has synced since."""
    own, another, empty = (
        bare_remote(sandbox, f"code/{name}.git") for name in ("own", "another", "empty")
    )
    here = Machine(sandbox, sandbox.root.path)
    laptop = Machine(sandbox, "laptop")
    rule = here.stage(lesson("one"))
    here.join(own, create=True)
    laptop.join(own)
    here.amend(rule.id, lesson("two"))
    laptop.amend(rule.id, lesson("three"))
    laptop.vote(laptop.stage(lesson("the battery", "battery")).id, "test/on-the-laptop")
    laptop.sync()
    desktop = Machine(sandbox, "desktop")
    desktop.stage(lesson("the fan", "fan"))
    desktop.join(another, create=True)
    return {"another": another, "empty": empty}


def batch(sandbox, shop):
    with ScriptedModel(dict(WIRES)) as model, chdir(shop):
        lab = Lab(sandbox, model)
        lab.propose(GOOD)
        lab.build(editors=1, verify="test -f built.txt")
    sandbox.run("config", "set", "model", '{"runner": "none"}')
    return {"task": sandbox.json("tasks")[0]["id"]}


def hosts(sandbox, shop):
    """With a skill and a subagent, which hosts get copies of."""
    configure_hosts(sandbox)
    skill = stage(sandbox, None, when={"command": "^pnpm "})
    use(sandbox, shop, skill.id, times=4)
    stage(sandbox, None, "reviewer", "", kind="agent", files={"AGENT.md": _REVIEWER})
    return {}


def configure_hosts(sandbox):
    """The files that rematch edits, each with a key in it."""
    hook = {"hooks": [{"type": "command", "command": f"notify '{_KEY}'"}]}
    texts = {
        ".codex/config.toml": f'[mcp_servers.docs]\nbearer_token = "{_KEY}"\n',
        ".codex/hooks.json": json.dumps({"hooks": {"Stop": [hook]}}),
        ".config/opencode/tui.json": json.dumps({"plugin": [["theirs", {"key": _KEY}]]}),
    }
    for name, text in texts.items():
        (sandbox.home / name).parent.mkdir(parents=True, exist_ok=True)
        (sandbox.home / name).write_text(text)
    return {sandbox.home / name for name in texts}


def holding_the_key(sandbox):
    files = filter(Path.is_file, sandbox.home.rglob("*"))
    return {path for path in files if _KEY.encode() in path.read_bytes()}


def observe_elsewhere(sandbox):
    """What `observe` leaves out: the rest of the home, git remotes, the lake and the profile."""
    paths = [path for path in sandbox.home.rglob("*") if not path.is_relative_to(sandbox.root.path)]
    state = {str(path): _content(path) for path in paths if not path.is_dir() or path.is_symlink()}
    for remote in (sandbox.folder / "code").glob("*.git"):
        state[str(remote)] = _pushed(sandbox, remote)
    lake = Folder(sandbox.root.path / "lake")
    with sandbox.app() as app:
        state["lake"] = {
            table.name: sum(len(list(file.rows())) for file in lake.files(table))
            for table in INDEXED
        }
        if (sandbox.root.path / "lake.db").exists():
            with Index(app) as index:
                state["index"] = [(m["sessions"], m["entries"]) for m in index.machines()]
        state["profile"] = getattr(find_link(app.root), "remote", None)
        state["installed"] = [harness.name for harness in app.installed_harnesses()]
    return state


def _content(path):
    if path.is_symlink():
        return path.readlink()
    if path.suffix == ".html":  # its figures depend on when the worker ran
        return path.read_bytes().rstrip().endswith(b"</html>")
    return path.read_bytes()


def _pushed(sandbox, remote):
    """Each branch's files. A profile's journal is in files named by chance."""
    files = {}
    for branch in sandbox.git(remote, "for-each-ref", "--format=%(refname)").split():
        listing = sandbox.git(remote, "ls-tree", "-r", branch).splitlines()
        files[branch] = [line for line in listing if "/rows/" not in line]
    return files
