"""Making a task from the command line."""

import os
from pathlib import Path

from rematch_core.api import (
    SOLVER,
    App,
    Json,
    Matcher,
    MatcherSpec,
    RematchError,
    is_inside,
    parse_object,
    plain,
    redact,
    simple_commands,
    slug,
    validate,
)
from rematch_plugins.batch.checkouts import SourceCommit
from rematch_plugins.batch.moments import moment_of
from rematch_plugins.batch.protected import Protected
from rematch_plugins.batch.tasks import Options, SavedTask, all_tasks, find_task, get_task
from rematch_plugins.batch.verifiers import stays_inside
from rematch_plugins.kit.git import FILE, Git

PROMPT_LIMIT = 16_000


def define(
    app: App, saved: str | None, parts: Json, options: Json, name: str | None
) -> SavedTask | None:
    """`parts` and `options` hold only what the user gave, under the names of the
    command's options.
    """
    if saved is not None and parts:
        flag = next(iter(parts)).replace("_", "-")
        raise RematchError(
            f"--{flag} would make it another task. Leave out {saved!r}, and give the task in full."
        )
    if saved is None and not parts:
        return None
    task = _new(app, parts) if saved is None else find_task(app, saved)
    # The same prompt, commit and verifier are the same task, so typing a command again is its next
    # run.
    if known := get_task(app, task.id):
        task = known.model_copy(update={"top": task.top})
    task.options = task.options.changed(options)
    task.options.harness = task.options.harness or _usual_harness(app, task.branch)
    if name is not None:
        if not name or slug(name) != name:
            raise RematchError(
                f"{name!r} cannot name a task. Use lower-case letters, digits and hyphens."
            )
        if any(other.name == name and other.id != task.id for other in all_tasks(app)):
            raise RematchError(
                f"Another task is named {name}. Choose another name, or `rematch tasks rm {name}`."
            )
        task.name = name
    return task


def _new(app: App, parts: Json) -> SavedTask:
    for flag, value in parts.items():
        _check_text(flag, str(value))
    fields: Json = {
        key: parts[key] for key in ("prompt", "setup", "protect", "allow") if key in parts
    }
    cwd = os.getcwd()
    commit = parts.get("commit", "HEAD")
    verifier = _verifier(parts)
    if "from_redirect" in parts:
        moment = moment_of(app, parts["from_redirect"])
        cwd = moment.folder()
        commit = parts.get("commit") or moment.commit()
        verifier = verifier or ("recurrence", moment.recurrence())
        fields["prompt"] = fields.get("prompt") or moment.prompt()
        session = moment.session
        fields |= {"session": session.key, "record": moment.redirect.record, "from_redirect": True}
        fields["options"] = Options(
            harness=session.harness, provider=session.provider, model=session.model
        )
    if "prompt" not in fields or verifier is None:
        raise RematchError('A task needs a --prompt and a verifier, such as --verify "npm test".')
    project = app.projects.find(cwd)
    top = Path(project.top).resolve()
    if not (top / ".git").exists():
        raise RematchError(f"{cwd} is not in a git repository. A task runs at a commit of one.")
    if not (resolved := Git(top).resolve(commit)):
        if "from_redirect" in parts and "commit" not in parts:
            raise RematchError(
                f"The session ran at the commit {commit[:12]}, which is gone from {top}. "
                "Fetch it, or name another one with --commit."
            )
        raise RematchError(f"{commit!r} is not a commit of {top}. A task runs at a commit.")
    fields |= {
        key: [_from_top(glob, top) for glob in fields[key]]
        for key in ("protect", "allow")
        if key in fields
    }
    fields |= {
        "top": str(top),
        "folder": Path(cwd).resolve().relative_to(top).as_posix(),
        "branch": project.branch,
    }
    return SavedTask(**fields, commit=resolved, verifier=verifier[0], settings=verifier[1])


def _from_top(glob: str, top: Path) -> str:
    """A full path, or one that climbs from the current folder, would match nothing."""
    path = Path(glob).parent.resolve() / Path(glob).name
    if not stays_inside(glob) and path.is_relative_to(top):
        return path.relative_to(top).as_posix()
    return glob


def _check_text(flag: str, text: str) -> None:
    option = "--" + flag.replace("_", "-")
    if not text.strip() or len(text) > PROMPT_LIMIT:
        raise RematchError(f"{option} must have between 1 and {PROMPT_LIMIT:,} characters.")
    if text.encode(errors="replace").decode() != text:
        raise RematchError(f"{option} is not UTF-8.")
    if redact(text) != text:
        raise RematchError(
            f"{option} seems to hold a credential, and tasks are saved. "
            "Use an environment variable."
        )


def _verifier(parts: Json) -> tuple[str, Json] | None:
    if "junit" in parts and "verify" not in parts:
        raise RematchError(
            "--junit names the report that the --verify command writes. Give that command too."
        )
    if not stays_inside(parts.get("junit", "")):
        raise RematchError(
            "--junit must be a relative path that stays below this folder: "
            "each rollout has its own."
        )
    if "settings" in parts and "verifier" not in parts:
        raise RematchError("--settings is for the plugin that --verifier names.")
    if "mistake" in parts and parts.keys() & {"verify", "verifier"}:
        raise RematchError(
            "A task has one verifier. Give --mistake, or else --verify or --verifier."
        )
    settings = {
        key: parts[flag]
        for key, flag in (("command", "verify"), ("report", "junit"))
        if flag in parts
    }
    if "verifier" in parts:
        return parts["verifier"], settings | parse_object(
            parts.get("settings", "{}").encode(), "--settings"
        )
    if "mistake" in parts:
        return "recurrence", {"mistake": _mistake(parts["mistake"])}
    if not settings:
        return None
    return ("junit" if "junit" in parts else "command", settings)


def _mistake(text: str) -> Json:
    given = parse_object(text.encode(), "--mistake") if text.startswith("{") else {"command": text}
    matcher = plain(validate(MatcherSpec, given, "--mistake"))
    if not Matcher(matcher).describes_calls:
        raise RematchError("--mistake describes no call.")
    return matcher


def _usual_harness(app: App, branch: str) -> str:
    """That of the repository's latest session, else the only one that is there."""
    present = [
        solver.name for solver in app.plugins.providers(SOLVER) if SOLVER.load(solver).available()
    ]
    for session in app.sessions.recent(branch, 20):
        if session.harness in present:
            return session.harness
    if len(present) == 1:
        return present[0]
    raise RematchError(
        f"Choose a --harness: {', '.join(present)}." if present else "No harness is on the PATH."
    )


def check_task(task: SavedTask, source: SourceCommit, protected: Protected) -> None:
    if task.folder != "." and not any(path.startswith(f"{task.folder}/") for path in source.modes):
        raise RematchError(
            f"The folder {task.folder} is not in the commit {task.commit[:12]}. Commit it first."
        )
    for line in (task.setup, str(task.settings.get("command", ""))):
        moves = [command for command in simple_commands(line) if command.program in ("cd", "pushd")]
        for move in moves:
            folder = os.path.expanduser(move.words[-1])
            if os.path.isabs(folder) and is_inside(os.path.realpath(folder), task.top):
                raise RematchError(
                    f"`cd {folder}` leads out of the clone, to your checkout. Use a relative path."
                )
    # What the first command runs cannot have been built by an earlier one.
    if task.setup or not protected.calls:
        return
    first = protected.calls[0]
    if first.path not in protected.programs:
        return
    real = source.route(first.path)[-1]
    if real not in source.modes and not os.path.isabs(real):
        raise RematchError(
            f"The verifier runs {first.path}, which is not in the commit {task.commit[:12]}. "
            "Commit it or give "
            f"its full path. If the agent is to write it, pass --allow {first.path}."
        )
    is_run_directly = first.command.program == os.path.basename(first.path)
    if is_run_directly and source.modes.get(real) == FILE and os.name != "nt":
        raise RematchError(
            f"{real} is not executable in the commit {task.commit[:12]}. "
            "Put its interpreter before it."
        )
