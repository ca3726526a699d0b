"""Placebos: predicates planted at past dates in real histories, where they can have had no effect.

Each predicate is drawn from the calls of the history, and sessions are put through the product's
own rules. A verdict is taken after every later session. To measure power, nine in ten of the later
mistakes are then removed.

Give it a folder that holds one history for each person, in a folder of its own.
"""

import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from rematch_core.api import Ballot, ToolCall, simple_commands
from rematch_core.testing import Sandbox
from rematch_plugins.counting.baseline import SESSIONS
from rematch_plugins.counting.effect import Effect, assess, baseline_of
from rematch_plugins.counting.opportunities import Rule, RuleIndex

#: The thresholds were chosen on these. All others are held out.
TUNED_ON = ("bmad-module-skill-forge", "code-insights", "terraform-examples")
PREDICATES_OF_A_KIND = 40
DATES = 3
BIRTHS = ("at random", "after a mistake", "after a cluster")
COMMON = 0.15
WITHIN = 30
WELL_KNOWN = 10
WRITES = "edit|write"


def main(people):
    totals = defaultdict(Counter)
    for history in sorted(people.iterdir()):
        half = "tuned on" if history.name in TUNED_ON else "held out"
        for birth, counts in measure(read_history(history)).items():
            for key in ((half, birth), (half, "all"), (history.name, "all")):
                totals[key] += counts
    for (who, birth), counts in sorted(totals.items()):
        print(
            f"{who}, {birth}: placebos ever `helped` {share(counts, 'false', 'placebos')}; "
            f"of those with a common mistake {share(counts, 'common false', 'common')}; "
            f"real effects found {share(counts, 'found', 'effects')}; "
            f"with {WELL_KNOWN} earlier opportunities {share(counts, 'known found', 'known')}",
            flush=True,
        )


def share(counts, part, whole):
    return f"{counts[part]}/{counts[whole]} = {counts[part] / max(counts[whole], 1):.1%}"


def read_history(folder):
    """Each thread's records, oldest first."""
    with tempfile.TemporaryDirectory() as temporary:
        sandbox = Sandbox(Path(temporary))
        sandbox.run("import", "--history", folder)
        with sandbox.app() as app:
            latest = {session.thread: session for session in reversed(app.sessions.recent())}
            traces = (app.traces.read(session.key) for session in latest.values())
            return [[one for one in trace if one.kind != "result"] for trace in traces]


def measure(sessions):
    chance = random.Random(1)
    results = {birth: Counter() for birth in BIRTHS}
    rules = list(draw_rules(sessions, chance))
    index = RuleIndex(rules)
    by_session = [list(map(Rule.was_broken, rules, index.narrow(records))) for records in sessions]
    for outcomes in zip(*by_session, strict=True):
        for birth, counts in results.items():
            dates = birth_dates(outcomes, birth)
            for date in chance.sample(dates, min(DATES, len(dates))):
                counts.update(try_placebo(outcomes, date, chance))
    return results


def draw_rules(sessions, chance):
    """Of each kind, an even draw from the patterns that occur in three sessions or more."""
    seen = Counter()
    for records in sessions:
        calls = (record for record in records if isinstance(record, ToolCall))
        seen.update({pattern for call in calls for pattern in patterns_of(call)})
    kinds = defaultdict(list)
    for pattern in sorted(pattern for pattern, count in seen.items() if count >= 3):
        kinds[pattern[0]].append(pattern)
    for patterns in kinds.values():
        for pattern in chance.sample(patterns, min(PREDICATES_OF_A_KIND, len(patterns))):
            yield rule_for(*pattern)


def patterns_of(call):
    for command in simple_commands(call.command) if call.command else ():
        if command.words and re.fullmatch(r"[a-z][\w.-]*", command.words[0]):
            yield "program", command.words[0], ""
            for word in command.words[1:4]:
                if re.fullmatch(r"-{0,2}[a-zA-Z][\w-]*", word):
                    yield "argument", command.words[0], word
    for path in map(PurePosixPath, call.paths if call.tool in ("edit", "write") else ()):
        for depth in range(1, min(4, len(path.parts)) + 1):
            yield "path", str(PurePosixPath(*path.parts[:depth])), ""
        for word in re.findall(r"\b[A-Za-z_]{4,}\b", call.content[:3000] if path.suffix else ""):
            yield "content", path.suffix, word


def rule_for(kind, subject, word):
    subject = re.escape(subject)
    if kind == "program":
        return Rule({"command": "."}, {"command": f"^{subject}( |$)"})
    if kind == "argument":
        return Rule({"command": f"^{subject} "}, {"command": f"^{subject} (.* )?{word}( |$)"})
    if kind == "path":
        return Rule({"tool": WRITES}, {"tool": WRITES, "path": f"^{subject}(/|$)"})
    when = {"tool": WRITES, "path": f"{subject}$"}
    return Rule(when, when | {"content": rf"\b{word}\b"})


def birth_dates(outcomes, birth):
    """Those with enough opportunities after them for some verdict."""
    dates = [date for date in range(len(outcomes)) if len(known(outcomes[date + 1 :])) >= 4]
    if birth == "at random":
        return dates
    dates = [date for date in dates if outcomes[date]]
    if birth == "after a mistake":
        return dates
    return [date for date in dates if sum(known(outcomes[:date])[-3:]) >= 2]


def try_placebo(outcomes, date, chance):
    earlier = known(outcomes[max(0, date + 1 - SESSIONS) : date])
    later = known(outcomes[date + 1 :])
    before = baseline_of(earlier)
    false = ever_helped(before, later)
    counts = Counter(placebos=1, false=int(false))
    if earlier and sum(earlier) / len(earlier) >= COMMON:
        counts.update({"common": 1, "common false": int(false)})
        if len(later) >= WITHIN:
            fewer = [mistake and chance.random() < 0.1 for mistake in later[:WITHIN]]
            found = int(ever_helped(before, fewer))
            counts.update(effects=1, found=found)
            if len(earlier) >= WELL_KNOWN:
                counts.update({"known": 1, "known found": found})
    return counts


def ever_helped(before, mistakes):
    ballots = []
    for at, mistake in enumerate(mistakes):
        ballots.append(Ballot(str(at), str(at), "recurrence" if mistake else "clean", at))
        if assess(before, ballots).effect is Effect.HELPED:
            return True
    return False


def known(outcomes):
    return [outcome for outcome in outcomes if outcome is not None]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
