"""Replays the later half of real histories against the library learned from the earlier half.

    python -m benchmarks.delivery FOLDER

FOLDER has these for each person, under their name in the labels:

- `PERSON`, the root that `benchmarks.lessons --steps 2` leaves as `ROOT-1`;
- `PERSON.all`, a root into which the whole history was imported;
- `PERSON.verdicts.json`, from a judge: `matches`, the names of the entries that state each labelled
  lesson, and `corrects`, the tellings that object to the turn before and are not said ahead of
  time. Where it is missing, `PERSON.for-the-judge.json` is written.

This shows whether a lesson is put before the agent, and not whether the agent obeys it.
"""

import json
import posixpath
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.lessons import RESEND_SECONDS, labelled
from benchmarks.measure import scratch
from rematch_core.api import (
    App,
    Input,
    Project,
    Reply,
    Root,
    Snapshot,
    Start,
    ToolCall,
    TurnEnd,
    UserCommand,
    begins_turn,
    run_setup,
)
from rematch_core.session.hooks import Hooks
from rematch_core.session.offer import lessons_of, select

BUILT_INS = ("timely-reminder", "self-review")
WAYS = ("reminder", "end of turn", "self-review")
KINDS = {"fix-": "labelled corrections", "std-": "labelled instructions"}
CORRECTING = "tellings that correct the turn before"
BYTES_A_TOKEN = 4


class Replay:
    """One later session, as the two built-ins would have met it."""

    def __init__(self, root, snapshot, session, records, tally):
        start = next(record for record in records if isinstance(record, Start))
        project = Project(start.cwd, (session.branch,))
        selection = select(root, snapshot, project, session.harness, session.model, {})
        lessons = lessons_of(root, selection)
        self.applying = {lesson.id for lesson in lessons}
        self._delivered = set()
        self._hooks = Hooks(root, self._delivered, posixpath.normpath, strict=True)
        self._hooks.load(snapshot, selection.offered, lessons)
        self._tally = tally
        #: By the time of each prompt: the ways in which each lesson had come in the turn before.
        self._before = {}
        self._turn = None
        self._is_new_turn = True
        for record in records:
            self._play(record)

    def turn_before(self, at):
        """None for an opening prompt, which corrects no turn."""
        nearest = min(self._before, key=lambda heard: abs(heard - at), default=None)
        if nearest is None or abs(nearest - at) > RESEND_SECONDS:
            return None
        return self._before[nearest]

    def _play(self, record):
        if isinstance(record, Input | UserCommand) and not record.agent:
            self._before[record.at] = None if self._turn is None else dict(self._turn)
        if isinstance(record, Start) and record.source == "compact":
            self._delivered.clear()
        if begins_turn(record):
            self._is_new_turn = True
        elif isinstance(record, TurnEnd) and self._is_new_turn:
            return  # a local command, such as /context, in which the agent did nothing
        elif isinstance(record, ToolCall | Reply) and self._is_new_turn:
            self._is_new_turn = False
            self._turn = {}
            self._tally["turns"] += 1
        for hook, effect in self._hooks.run(record):
            way = "reminder" if isinstance(record, ToolCall) else "end of turn"
            if hook.hook["mode"] == "review":
                way = "self-review"
            self._delivered.update(effect.keys)
            self._tally[f"{way} bytes"] += len(effect.tell.encode())
            self._tally[f"{way} times"] += 1
            for lesson in effect.lessons:
                self._turn[lesson] = {way, *self._turn.get(lesson, ())}


def repeats(person, early):
    """For each later session's id, the times at which it told a lesson of the earlier half."""
    known = {session.key.partition("/")[2] for session in early.sessions.recent()}
    found = defaultdict(list)
    for name, (_, tellings) in labelled(person).items():
        if name[:4] in KINDS and any(session in known for _, session in tellings):
            for at, session in tellings:
                if session not in known:
                    found[session].append((name, at))
    return found


def in_context(records, at):
    """A telling with the turn before it, or None if there was none."""
    prompts = [one for one in records if isinstance(one, Input | UserCommand) and not one.agent]
    prompt = min(prompts, key=lambda one: abs(one.at - at))
    earlier = records[: records.index(prompt)]
    worked = [place for place, one in enumerate(earlier) if isinstance(one, ToolCall | Reply)]
    if not worked:
        return None
    begun = max((place for place in range(worked[-1]) if begins_turn(earlier[place])), default=0)
    turn = earlier[begun:]
    calls = [one for one in turn if isinstance(one, ToolCall)]
    replies = [one.text for one in turn if isinstance(one, Reply) and not one.agent]
    return {
        "previous prompt": getattr(turn[0], "text", "")[:200],
        "last calls": [(one.command or f"{one.tool} {one.paths}")[:80] for one in calls[-6:]],
        "agent's last words": "".join(replies[-1:])[-300:],
        "prompt": prompt.text[-700:],
    }


def for_the_judge(person, early, whole):
    told = repeats(person, early)
    gists = {name: gist for name, (gist, _) in labelled(person).items()}
    entries = Snapshot.read(early.root).entries
    tellings = {
        f"{name}@{int(at)}": in_context(list(whole.traces.read(session.key)), at)
        for session in whole.sessions.recent()
        for name, at in told[session.key.partition("/")[2]]
        if name.startswith("fix-")
    }
    return {
        "labelled": {name: gists[name] for pairs in told.values() for name, _ in pairs},
        "entries": {entry.name: entry.description for entry in entries if entry.folder},
        "tellings": {key: telling for key, telling in tellings.items() if telling},
    }


def approve_built_ins(app):
    run_setup(app)
    for name in BUILT_INS:
        state = app.library.find(name)
        app.gate.approve(state.id, state.current.hash)
    app.publish()


def measure(person, early, whole, verdicts):
    snapshot = Snapshot.read(early.root)
    tellings = repeats(person, early)
    tally = Counter()
    for session in reversed(whole.sessions.recent()):
        if early.sessions.get(session.key):
            continue
        replay = Replay(early.root, snapshot, session, list(whole.traces.read(session.key)), tally)
        for name, at in tellings[session.key.partition("/")[2]]:
            turn = replay.turn_before(at)
            if turn is None:
                continue
            names = verdicts["matches"].get(name, ())
            entries = {entry.id for entry in snapshot.entries if entry.name in names}
            ways = {way for entry in entries for way in turn.get(entry, ())}
            facts = ["repeats", *ways]
            if entries & replay.applying:
                facts.append("with a live entry")
            if ways:
                facts.append("delivered")
            tally.update((KINDS[name[:4]], fact) for fact in facts)
            if f"{name}@{int(at)}" in verdicts["corrects"]:
                tally.update((CORRECTING, fact) for fact in facts)
    return tally


def show(name, tally):
    turns = max(tally["turns"], 1)
    print(f"{name}: {turns} turns")
    for way in WAYS:
        tokens = tally[f"{way} bytes"] / BYTES_A_TOKEN / turns
        print(f"  {way}: {tally[f'{way} times'] / turns:.2f} a turn, {tokens:.0f} tokens a turn")
    for kind in (CORRECTING, *KINDS.values()):
        facts = ("repeats", "with a live entry", "delivered", *WAYS)
        print(f"  {kind}: " + "; ".join(f"{fact} {tally[kind, fact]}" for fact in facts))


def main(folder):
    total = Counter()
    for imported in sorted(folder.glob("*.all")):
        person = imported.stem
        judged = folder / f"{person}.verdicts.json"
        with scratch() as sandbox:
            copy = shutil.copytree(folder / person, sandbox.folder / person)
            with App(Root(copy), print) as early, App(Root(imported), print) as whole:
                approve_built_ins(early)
                if not judged.exists():
                    asked = for_the_judge(person, early, whole)
                    text = json.dumps(asked, indent=1, ensure_ascii=False)
                    (folder / f"{person}.for-the-judge.json").write_text(text, encoding="utf-8")
                    continue
                tally = measure(person, early, whole, json.loads(judged.read_bytes()))
        show(person, tally)
        total += tally
    show("all", total)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
