"""A run in a process of its own: `python -m ….detached ROOT`, with the job on standard input."""

import json
import sys
from pathlib import Path

from rematch_core.api import App, RematchError, Root, require_user
from rematch_plugins.batch.job import Job, execute
from rematch_plugins.batch.supervisor import start_detached


def detach(app: App, job: Job) -> str:
    """Returns the run's id once it is under way."""
    process = start_detached("detached", app.root)
    assert process.stdin
    assert process.stdout
    with process.stdin as given:
        given.write(job.model_dump_json().encode())
    with process.stdout as answers:
        answer = json.loads(answers.readline() or "{}")
    if "run" not in answer:
        raise RematchError(
            answer.get("error") or f"The run did not start. See {app.root.log_file}."
        )
    return str(answer["run"])


def main(path: str) -> None:
    root = Root(Path(path))
    with App(root, root.log) as app, app.warning_on_failure("A detached run failed"):
        try:
            require_user(app, "run")
            job = Job.model_validate_json(sys.stdin.buffer.read())
            execute(
                app, job, lambda run: print(json.dumps({"run": run}), flush=True), lambda line: None
            )
        except RematchError as error:
            print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
