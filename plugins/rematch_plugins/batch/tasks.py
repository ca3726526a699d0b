"""Tasks, as they are saved."""

import hashlib
import json
import time

from pydantic import Field

from rematch_core.api import App, EntryState, Json, Origin, RematchError, Strict, Task, validate
from rematch_plugins.batch.tables import ensure_tables, is_used

_IDENTITY = {
    "branch",
    "folder",
    "prompt",
    "commit",
    "verifier",
    "settings",
    "setup",
    "protect",
    "allow",
}


class Options(Strict):
    """How a task is run. It remembers them, and they are no part of what it is."""

    harness: str = ""
    provider: str = ""
    model: str = ""
    editors: int = Field(default=3, ge=0, le=20)
    repeats: int = Field(default=1, ge=1, le=100)
    parallel: int = Field(default=2, ge=1, le=32)
    timeout: float = Field(default=600, gt=0, le=86_400)
    max_rollouts: int = Field(default=20, ge=1)
    max_minutes: float = Field(default=60, gt=0, le=10_080)
    max_tokens: int = Field(default=5_000_000, ge=1)

    def changed(self, given: Json) -> "Options":
        """A model belongs to its harness, and a provider to its model."""
        reset = {"provider": ""} if "model" in given else {}
        if given.get("harness", self.harness) != self.harness:
            reset = {"provider": "", "model": ""}
        return validate(Options, self.model_dump() | reset | given, "An option is out of range")


class SavedTask(Strict):
    #: The checkout that has the commit, and the folder below it in which the agent and the verifier
    #: start.
    top: str
    folder: str = "."
    branch: str
    prompt: str
    commit: str
    verifier: str
    settings: Json
    setup: str = ""
    protect: list[str] = []
    allow: list[str] = []
    name: str = ""
    options: Options = Field(default_factory=Options)
    #: The human's words behind it: a redirect, or else the task as it was typed.
    session: str = ""
    record: str = ""
    from_redirect: bool = False

    @property
    def id(self) -> str:
        identity = json.dumps(self.model_dump(include=_IDENTITY), sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def contract(self) -> Task:
        return Task(self.prompt, self.commit, self.verifier, self.settings)


def all_tasks(app: App) -> list[SavedTask]:
    """The most recently used first."""
    if not is_used(app):
        return []
    rows = app.store.execute("SELECT data FROM batch_tasks ORDER BY at DESC")
    return [SavedTask.model_validate_json(data) for (data,) in rows]


def get_task(app: App, task_id: str) -> SavedTask | None:
    data = is_used(app) and app.store.value("SELECT data FROM batch_tasks WHERE id = ?", task_id)
    if not data:
        return None
    return SavedTask.model_validate_json(data)


def find_task(app: App, text: str) -> SavedTask:
    tasks = all_tasks(app)
    found = [task for task in tasks if text and task.name == text]
    if not found:
        found = [task for task in tasks if text and task.id.startswith(text)]
    if len(found) == 1:
        return found[0]
    if text in ("status", "log", "cancel"):
        hint = f"Did you mean `rematch runs {text}`?"
    else:
        hint = "See `rematch tasks`."
    raise RematchError(f"{text!r} is not the name or id of one saved task. {hint}")


def save_task(app: App, task: SavedTask) -> None:
    ensure_tables(app)
    store = app.store
    if not task.session:
        said = "\n".join(filter(None, [task.prompt, task.settings.get("command")]))
        task.session, task.record, *_ = app.sessions.record_request(said, task.branch)
    row = {"id": task.id, "session": task.session, "name": task.name, "at": time.time()}
    store.put("batch_tasks", **row, data=task.model_dump_json())


def remove_task(app: App, task: SavedTask) -> None:
    ensure_tables(app)
    store = app.store
    with store.transaction():
        store.execute("DELETE FROM batch_tasks WHERE id = ?", task.id)
        store.execute("DELETE FROM batch_candidates WHERE task = ?", task.id)
        close_round(app, task)


def close_round(app: App, task: SavedTask) -> None:
    """No rollout counts towards two verdicts."""
    for table in ("batch_rollouts", "batch_candidates"):
        app.store.execute(f"UPDATE {table} SET open = 0 WHERE task = ? AND open = 1", task.id)


def task_of(app: App, state: EntryState) -> SavedTask | None:
    """The task that an entry won, if it is still saved."""
    if state.made_by is not Origin.RUN:
        return None
    return get_task(app, state.source)
