"""The commands that only report. At most they take in edits, or fill a cache."""

import shlex

from support import scenes
from support.machines import bare_remote

#: Lines that work in a used root, after `prepare`.
READ_ONLY = [
    "status",
    "lessons",
    "report",
    "why use-rg",
    "backtest tidy",
    "library ls",
    "library show tidy",
    "builtins ls",
    "lint {folder}",
    "check",
    "audit --no-model",
    "flag",
    "eval {labels} --no-model",
    "config",
    "config get enabled",
    "harnesses",
    "completion bash",
    "plugins ls",
    "profile status",
    "runs",
    "runs status",
    "runs log",
    "tasks",
    "tasks redirects",
]


def prepare(sandbox, shop):
    """Returns the values that the lines need."""
    scenes.batch(sandbox, shop)
    sandbox.run("profile", "init", bare_remote(sandbox))
    labels = sandbox.folder / "labels.jsonl"
    labels.write_text('{"prev": "I ran npm.", "text": "no, use pnpm", "label": "correction"}\n')
    folder = sandbox.write_entry("brief", "When replying, be brief.")
    return {"labels": shlex.quote(str(labels)), "folder": shlex.quote(str(folder))}
