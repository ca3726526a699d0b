"""Replaying the later part of real histories against the library learned from the earlier part.

`REMATCH_LEARNED` names a folder with two roots for each person: `NAME-1`, learned from the first
half of the sessions, and `NAME`, learned from all. The second says which later prompts repeat which
lesson. This shows whether a lesson is put before the agent, and not whether the agent obeys it.
"""

import os
import posixpath
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.measure import scratch
from rematch_core.api import (
    App,
    Input,
    Project,
    Root,
    Snapshot,
    Start,
    ToolCall,
    TurnEnd,
    begins_turn,
    run_setup,
)
from rematch_core.session.hooks import Hooks
from rematch_core.session.offer import lessons_of, select

BUILT_INS = ("timely-reminder", "self-review")
WAYS = ("reminder", "end of turn", "self-review")
BYTES_A_TOKEN = 4


class Replay:
    """One later session, as the two built-ins would have met it."""

    def __init__(self, root, snapshot, session, records, tally):
        start = next(record for record in records if isinstance(record, Start))
        project = Project(start.cwd, (session.branch,))
        selection = select(root, snapshot, project, session.harness, session.model, {})
        self.offered = {entry.id for entry in selection.offered}
        self._delivered = set()
        self._hooks = Hooks(root, self._delivered, posixpath.normpath, strict=True)
        self._hooks.load(snapshot, selection.offered, lessons_of(root, selection))
        self._tally = tally
        #: For each prompt after the agent has worked: the ways in which each lesson had come.
        self.before = {}
        self._turn = None
        self._is_new_turn = True
        self._session = set()
        for record in records:
            self._play(record)

    def _play(self, record):
        if isinstance(record, Input) and self._turn is not None:
            self.before[record.id] = (dict(self._turn), set(self._session))
        if isinstance(record, Start) and record.source == "compact":
            self._delivered.clear()
        if begins_turn(record):
            self._is_new_turn = True
        elif isinstance(record, ToolCall | TurnEnd) and self._is_new_turn:
            self._is_new_turn = False
            self._turn = {}
            self._tally["turns"] += 1
        for hook, effect in self._hooks.run(record):
            way = "reminder" if isinstance(record, ToolCall) else "end of turn"
            if hook.hook["mode"] == "review":
                way = "self-review"
            self._delivered.update(effect.keys)
            self._session.update(effect.lessons)
            self._tally[f"{way} bytes"] += len(effect.tell.encode())
            self._tally[f"{way} times"] += 1
            for lesson in effect.lessons:
                self._turn[lesson] = {way, *self._turn.get(lesson, ())}


def repeats(early, whole):
    """For each later session, its tellings of lessons told before: record, kind and entries."""
    entries = defaultdict(set)
    for entry, lesson in early.store.execute("SELECT entry, lesson FROM lesson_entries"):
        entries[lesson].add(entry)
    known = {session.key for session in early.sessions.recent()}
    rows = whole.store.execute("SELECT lesson, record, session, kind FROM tellings").fetchall()
    told = {lesson for lesson, _, session, _ in rows if session in known}
    # The second root goes on from the first, and may have merged lessons since.
    for entry, lesson in whole.store.execute("SELECT entry, lesson FROM lesson_entries"):
        if early.journal.state(entry):
            entries[lesson].add(entry)
    found = defaultdict(list)
    for lesson, record, session, kind in rows:
        if lesson in told and session not in known:
            found[session].append((record, kind, entries[lesson]))
    return known, found


def measure(early, whole):
    run_setup(early)
    for name in BUILT_INS:
        state = early.library.find(name)
        early.gate.approve(state.id, state.current.hash)
    early.publish()
    snapshot = Snapshot.read(early.root)
    live = {entry.id for entry in snapshot.entries}
    known, tellings = repeats(early, whole)
    tally = Counter()
    for session in whole.sessions.recent():
        if session.key in known:
            continue
        replay = Replay(early.root, snapshot, session, list(whole.traces.read(session.key)), tally)
        for record, kind, entries in tellings[session.key]:
            if record not in replay.before:
                continue  # an opening prompt corrects no turn
            turn, earlier = replay.before[record]
            ways = {way for entry in entries for way in turn.get(entry, ())}
            facts = {
                "repeats": True,
                "with a live entry": entries & live,
                "in the offer": entries & replay.offered,
                "in that turn": ways,
                "in that turn or earlier in the session": entries & earlier,
            }
            tally.update((kind, fact) for fact, holds in facts.items() if holds)
            tally.update((kind, way) for way in ways)
    return tally


def show(name, tally):
    turns = max(tally["turns"], 1)
    print(f"{name}: {turns} turns")
    for way in WAYS:
        tokens = tally[f"{way} bytes"] / BYTES_A_TOKEN / turns
        print(f"  {way}: {tally[f'{way} times'] / turns:.2f} a turn, {tokens:.0f} tokens a turn")
    for kind in ("correction", "instruction"):
        facts = ("repeats", "with a live entry", "in the offer", "in that turn", *WAYS)
        facts += ("in that turn or earlier in the session",)
        print(f"  {kind}: " + "; ".join(f"{fact} {tally[kind, fact]}" for fact in facts))


def main():
    if not (folder := os.environ.get("REMATCH_LEARNED")):
        print("skipped: set REMATCH_LEARNED")
        return
    total = Counter()
    for first in sorted(Path(folder).glob("*-1")):
        name = first.name.removesuffix("-1")
        with scratch() as sandbox:
            roots = [
                Root(shutil.copytree(source, sandbox.folder / source.name))
                for source in (first, first.with_name(name))
            ]
            with App(roots[0], print) as early, App(roots[1], print) as whole:
                tally = measure(early, whole)
        show(name, tally)
        total += tally
    show("all", total)
