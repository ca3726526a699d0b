"""Replays one person's history in time order, with any model, and scores the lessons against the
labels.

    python -m benchmarks.lessons PERSON HISTORY ROOT --policy FILE [--steps N] [--matches FILE]

HISTORY is the folder that `rebuild.py` wrote. ROOT is a new folder for the library, and FILE a
`policy.json` that names the model. The history is learned in N parts, oldest first.
ROOT/for-the-judge.json then has the labelled lessons, the ones found and the entries. A judge's
`--matches`, `{"labelled id": ["found id", ...]}`, says which are the same lesson; without it, two
that share a prompt count as the same, which flatters a prompt that tells several.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from rematch_core.api import App, Models, Root
from rematch_plugins.reflection.lessons.store import Lessons
from support.places import SHARED

SCORED = ("fix-", "std-")
#: A queued prompt has no id in the labels, and is known by its session and time.
SLACK_SECONDS = 2
#: A label may be on a prompt that was broken off and sent again, which is heard once.
RESEND_SECONDS = 300


def labelled(person):
    """Each lesson's gist, and its tellings as (session, time), oldest first."""

    def rows(name):
        with (SHARED / "people" / name).open(encoding="utf-8") as file:
            found = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            return [row for row in found if row["person"] == person]

    tellings = defaultdict(list)
    for row in rows("tellings.tsv"):
        at = datetime.fromisoformat(row["timestamp"]).timestamp()
        tellings[row["lesson_id"]].append((at, row["session_id"]))
    return {
        row["lesson_id"]: (row["gist"], sorted(tellings[row["lesson_id"]]))
        for row in rows("lessons.tsv")
    }


def second_telling(tellings):
    """When it was first told in a second session, or None."""
    return next((at for at, session in tellings if session != tellings[0][1]), None)


def started(path):
    with path.open(encoding="utf-8", errors="replace") as file:
        for line in file:
            if '"timestamp":"' in line:
                return line.partition('"timestamp":"')[2][:24]
    return ""


def replay(history, root, steps, no_model):
    files = sorted(history.glob("projects/*/*.jsonl"), key=started)
    for step in range(steps):
        part = files[step * len(files) // steps : (step + 1) * len(files) // steps]
        option = "--no-model" if no_model else "--yes"
        command = [sys.executable, "-I", "-m", "rematch_core", "learn", option, *map(str, part)]
        subprocess.run(command, env=os.environ | {"REMATCH_HOME": str(root)}, check=True)
        if step < steps - 1:
            shutil.copytree(root, root.with_name(f"{root.name}-{step + 1}"), dirs_exist_ok=True)


def shares_a_prompt(lesson, tellings):
    return any(
        told.session.endswith(session) and abs(told.at - at) <= SLACK_SECONDS
        for told in lesson.tellings
        for at, session in tellings
    )


def was_ready(lesson, deadline):
    """Whether it has an entry or waits for review, on the strength of what had been
    told by then.
    """
    told = [telling for telling in lesson.tellings if telling.at <= deadline + RESEND_SECONDS]
    if not told or not (lesson.entries or lesson.waits_for_review):
        return False
    then = replace(lesson, tellings=told)
    return then.sessions > 1 or (then.is_ripe and bool(lesson.entries))


def score(app, person, matches):
    labels = labelled(person)
    found = Lessons(app).listed()
    ready = {}
    ever = {}
    for name, (_, tellings) in labels.items():
        if name.startswith(SCORED) and (deadline := second_telling(tellings)):
            if matches is None:
                same = [lesson for lesson in found if shares_a_prompt(lesson, tellings)]
            else:
                same = [lesson for lesson in found if lesson.id in matches.get(name, ())]
            ready[name] = any(was_ready(lesson, deadline) for lesson in same)
            ever[name] = any(lesson.entries or lesson.waits_for_review for lesson in same)
    prompts = app.sessions.totals()["prompts"]
    calls = Models(app).calls()
    return {
        "repeated lessons": len(ready),
        "ready by the second telling": sum(ready.values()),
        "ready in the end": sum(ever.values()),
        "missed": sorted(name for name in ready if not ready[name]),
        "lessons found": len(found),
        "entries": sum(bool(lesson.entries) for lesson in found),
        "typed prompts": prompts,
        "calls": len(calls),
        "tokens for each prompt": round(sum(call["tokens"] for call in calls) / prompts),
    }


def for_the_judge(app, person):
    def shown(lesson):
        row = {
            "id": lesson.id,
            "kind": lesson.kind,
            "gist": lesson.gist,
            "sessions": lesson.sessions,
        }
        spread = lesson.tellings[:: len(lesson.tellings) // 6 + 1]
        row["quotes"] = [
            {"quote": told.quote, "prompt": app.traces.quote(told.session, told.record)[:400]}
            for told in spread
        ]
        if state := lesson.entry:
            content = app.library.content(state)
            text = f"{content.description} {content.document().body}".strip()
            row["entry"] = {"status": state.status, "text": text}
        return row

    labels = labelled(person)
    return {
        "labelled": {
            name: gist
            for name, (gist, tellings) in labels.items()
            if name.startswith(SCORED) and second_telling(tellings)
        },
        "found": [shown(lesson) for lesson in Lessons(app).listed()],
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("person")
    parser.add_argument("history", type=Path)
    parser.add_argument("root", type=Path)
    parser.add_argument("--policy", type=Path, help="Without it, no model is used.")
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--matches", type=Path, help="Score again by these, and learn nothing.")
    options = parser.parse_args()
    root = Root(options.root.absolute())
    root.create()
    if options.policy:
        shutil.copy(options.policy, root.policy)
    if not options.matches:
        replay(options.history, root.path, options.steps, no_model=not options.policy)
    matches = json.loads(options.matches.read_bytes()) if options.matches else None
    with App(root, print) as app:
        judged = json.dumps(for_the_judge(app, options.person), indent=1, ensure_ascii=False)
        (root.path / "for-the-judge.json").write_text(judged, encoding="utf-8")
        print(json.dumps(score(app, options.person, matches), indent=1))


if __name__ == "__main__":
    main()
