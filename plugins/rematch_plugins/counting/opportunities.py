"""What in a session really puts a lesson to the test.

Votes, the sessions before an entry, trials and backtests all go by this, so that they compare.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self, TypeGuard

from rematch_core.api import (
    Input,
    Json,
    Lapse,
    Matcher,
    MatcherIndex,
    Record,
    Report,
    SimpleCommand,
    ToolCall,
    ToolResult,
    UserCommand,
    begins_turn,
    find_lapses,
    simple_commands,
)
from rematch_plugins.counting.asked import asks_for

_LOOKING_TOOLS = ("read", "search")
_LOOKING_PROGRAMS = frozenset(
    "cat cd echo file find grep head ls pwd rg sort stat tail tree true wc which".split()  # noqa: SIM905
)
_LOOKING_SUBCOMMANDS = frozenset(
    "blame diff help info list log ls outdated rev-parse show status view why".split()  # noqa: SIM905
)
_LOOKING_ALONE = frozenset({"-v", "-V", "-h", "version", "branch", "remote"})
_LOOKING_FLAGS = frozenset({"--version", "--help"})
#: No rule names this, so a pattern that matches it is a blanket one.
_ANYTHING = "rematch-anything"
_PARTICULAR_KEYS = ("command", "path", "content", "input")
_WRITES = "edit|write"


class _Command(NamedTuple):
    text: str
    program: str
    #: For one that only looks: the same with its looking part replaced. Otherwise empty.
    stand_in: str


class Rule:
    """An entry's predicates, and the line that states it."""

    def __init__(
        self,
        when: Json,
        mistake: Json,
        omission: Json | None = None,
        line: str = "",
        name: str = "",
    ) -> None:
        self.name = name
        #: The names of the hooks that enforce it, where they are known.
        self.hooks: Sequence[str] = ()
        self._specs = (when, mistake, omission or {})
        self.mistake = mistake
        self._mistake = Matcher(mistake)
        self._when = Matcher(when, broad=True)
        #: Whether calls alone can show that it was broken.
        self.is_checkable = self._mistake.describes_calls or bool(omission)
        #: `when` singles out some work, as `{"tool": "shell"}` does not.
        self.is_particular = any(when.get(key) for key in _PARTICULAR_KEYS) or (
            self._when.describes_calls and not self._when.matches(_shell(_ANYTHING))
        )
        self.describes_calls = self.is_checkable or self._when.describes_calls
        occasion = self._occasion_of(when, mistake, omission or {})
        self._occasion = Matcher(occasion, broad=True)
        #: What a shell line writes can break it, so that must be able to test it too.
        self._follows_writes = occasion is (omission or {}).get("after")
        pattern = re.sub(r"\\.", " ", mistake.get("command", ""))
        #: The words of its line and its mistake, among which are the programs that it is about.
        self.words = set(re.findall(r"\w[\w-]*", f"{line} {pattern}".lower()))
        self._goes_by_program = bool(pattern) and not self.is_particular and not omission
        #: Whether a call that is missing can break it.
        self.has_omission = bool(omission)
        #: A call that matches none of these has nothing to do with it.
        self.matchers = [when, mistake, occasion, *(omission or {}).values()]
        if self.is_checkable and not self._occasion.describes_calls:
            self.matchers.append({"tool": ".*"})

    @classmethod
    def of(cls, report: Report, name: str = "") -> Self:
        return cls(report.when, report.mistake, report.omission, report.description, name)

    def lapses(self, records: Sequence[Record]) -> list[Lapse]:
        """Its mistakes and omissions, but for mere inquiries and what the user asked for."""
        if not self.is_checkable:
            return []
        found = find_lapses(*self._specs, records)
        prompts = _prompts_by_call(records) if found else {}
        return [lapse for lapse in found if not self._is_excused(lapse, prompts)]

    def was_broken(self, records: Sequence[Record]) -> bool | None:
        """None if the session was no opportunity."""
        if self.lapses(records):
            return True
        calls = (record for record in records if isinstance(record, ToolCall))
        return False if any(map(self.is_tested_by, calls)) else None

    def is_tested_by(self, call: ToolCall) -> bool:
        """Whether the agent could have got it wrong here, and did not."""
        if call.tool in _LOOKING_TOOLS and self._occasion.matches(replace(call, tool=_ANYTHING)):
            return False
        if self._follows_writes and list(self._occasion.write_places(call, posixpath.normpath)):
            return True
        if not _does(self._occasion, call):
            return False
        if self._mistake.describes_calls and self._mistake.matches(call):
            return False
        return not self._goes_by_program or bool(programs_run(call) & self.words)

    def _occasion_of(self, when: Json, mistake: Json, omission: Json) -> Json:
        due: Json | None = omission.get("before") or omission.get("after")
        if due or self.is_particular:
            return due or when
        tool = mistake.get("tool") or _WRITES
        if mistake.get("content"):
            return {"tool": tool, "path": mistake.get("path")}
        return {"tool": tool} if mistake.get("path") else when

    def _is_excused(self, lapse: Lapse, prompts: dict[int, list[str]]) -> bool:
        call = lapse.record
        if not isinstance(call, ToolCall):
            return False
        if any(map(self._is_allowed_by, prompts[id(call)])):
            return True
        if lapse.kind == "omission":
            return False
        asked = (asks_for(prompt, self.mistake, call) for prompt in prompts[id(call)])
        return not _does(self._mistake, call) or any(asked)

    def _is_allowed_by(self, prompt: str) -> bool:
        """`allow:` names the lesson, or a hook that enforces it."""
        allowed = Input(text=prompt).allowed
        return bool(allowed) and allowed in (self.name, f"enforce-{self.name}", *self.hooks)


class Concern(NamedTuple):
    """What a session holds for one rule."""

    #: Its records, without results and without most calls that cannot concern the rule.
    records: Sequence[Record]
    #: False if the rule was certainly not broken.
    may_lapse: bool = True


class RuleIndex:
    """Most calls concern few rules, so one pass over a session serves them all."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._count = len(rules)
        self._omissions = {number for number, rule in enumerate(rules) if rule.has_omission}
        specs = [(number, spec) for number, rule in enumerate(rules) for spec in rule.matchers]
        # A rule's mistake also goes by the complement of its number, which is negative.
        mistakes = [(~number, rule.mistake) for number, rule in enumerate(rules)]
        self._index = MatcherIndex([*specs, *mistakes])

    def narrow(self, records: Sequence[Record]) -> list[Sequence[Record]]:
        """For each rule, the records without most calls that cannot concern it."""
        return [concern.records for concern in self.concerns(records)]

    def concerns(self, records: Sequence[Record]) -> list[Concern]:
        bare: list[Record] = []
        narrowed: dict[int, list[Record]] = {}
        for record in records:
            if isinstance(record, ToolCall):
                for number in self._candidates(record):
                    if number not in narrowed:
                        narrowed[number] = bare.copy()
                    narrowed[number].append(record)
            elif not isinstance(record, ToolResult):
                for kept in (bare, *narrowed.values()):
                    kept.append(record)
        return [
            Concern(narrowed.get(number, bare), ~number in narrowed or number in self._omissions)
            for number in range(self._count)
        ]

    def _candidates(self, call: ToolCall) -> set[int]:
        numbers = self._index.rough_candidates(call)
        # Any call that is kept for an omission dates it, so none is kept in vain.
        if numbers.isdisjoint(self._omissions):
            return numbers
        return self._index.candidates(call)


def programs_run(call: ToolCall) -> set[str]:
    return {command.program for command in _commands(call.command) if not command.stand_in}


def _does(matcher: Matcher, call: ToolCall) -> bool:
    """Whether it matches, other than as `^npm` matches `npm --version`, or `^git` `git status`."""
    if not matcher.matches(call):
        return False
    commands = _commands(call.command) if call.command else ()
    if not any(command.stand_in for command in commands):
        return True

    def matches(line: str) -> bool:
        return bool(line) and matcher.matches(replace(call, command=line))

    matched = [command for command in commands if matches(command.text)]
    return not matched or not all(matches(command.stand_in) for command in matched)


@lru_cache(maxsize=4096)
def _commands(line: str) -> tuple[_Command, ...]:
    return tuple(
        _Command(command.text, command.program, _stand_in(command))
        for command in simple_commands(line)
        if command.words
    )


def _stand_in(command: SimpleCommand) -> str:
    program, *arguments = command.words
    if program in _LOOKING_PROGRAMS:
        return _ANYTHING if set(command.writes) <= {"/dev/null"} else ""
    if not arguments:
        return ""
    alone = len(arguments) == 1 and arguments[0] in _LOOKING_ALONE
    if alone or arguments[0] in _LOOKING_SUBCOMMANDS or _LOOKING_FLAGS.intersection(arguments[:2]):
        return f"{program} {_ANYTHING}"
    return ""


def _shell(command: str) -> ToolCall:
    return ToolCall(tool="shell", command=command)


def _prompts_by_call(records: Iterable[Record]) -> dict[int, list[str]]:
    """What the user had typed in the turn of each call, by the call's `id()`."""
    found = {}
    prompts: list[str] = []
    for record in records:
        if isinstance(record, ToolCall):
            found[id(record)] = prompts
        elif begins_turn(record):
            prompts = []
        if isinstance(record, UserCommand) or _is_typed(record):
            prompts = [*prompts, record.text]
    return found


def _is_typed(record: Record) -> TypeGuard[Input]:
    # `remember:` states a rule, and asks for nothing.
    return (
        isinstance(record, Input)
        and record.human is not False
        and not (record.agent or record.rule)
    )
