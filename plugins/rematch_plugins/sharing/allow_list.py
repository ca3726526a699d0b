"""The allow-list itself. What is not named here never leaves, whichever plugin wrote it."""

from typing import Literal

#: How a field leaves: as it is (a number, a flag or one of rematch's own words), or made safe as
#: what it is.
Conversion = Literal[
    "plain", "pseudonym", "pseudonyms", "label", "name", "branch", "origin", "evidence", "revision"
]
Fields = dict[str, Conversion]


def _all(conversion: Conversion, names: str) -> Fields:
    return dict.fromkeys(names.split(), conversion)


#: Keys of `entry.json`. Plugins' notes under `ext`, and unknown keys, stay behind.
SPEC_KEYS = (
    "format",
    "kind",
    "when",
    "mistake",
    "omission",
    "written",
    "enforces",
    "hook",
    "transfer",
    "fork_path",
)

EVIDENCE = _all("pseudonym", "session record offending corrected thread") | _all(
    "plain", "at human"
)
REVISION = _all("plain", "hash kind parts findings sound quoted always_on")

_PLACE: Fields = {"name": "name", "branch": "branch"}
#: How each key of a journal row's data leaves. `TRAVELS` says which events leave, and with which
#: keys.
ROW_DATA: Fields = (
    _PLACE
    | _all("plain", "parent standing recount pinned undoes vote at")
    | _all("pseudonym", "voter thread")
    | _all("pseudonyms", "names")
    | _all("label", "model")
    | _all("origin", "origin")
    | _all("revision", "revision")
    | _all("evidence", "evidence")
)
#: `library export` carries no counters and no evidence, so neither does a work machine's journal.
NOT_FROM_WORK = ("vote", "repeated", "forgot")

SESSION: Fields = (
    _all("pseudonym", "key thread")
    | _all("label", "harness provider model")
    | _all("branch", "branch")
    | _all(
        "plain",
        "started last ended live offered gap prompts tool_calls tool_errors aborts commands",
    )
)

_RECORD: Fields = {"id": "pseudonym", "at": "plain", "agent": "pseudonym"}
#: A session's events, by kind.
RECORDS: dict[str, Fields] = {
    "start": _RECORD
    | _all("label", "source version model")
    | {"branch": "branch", "offered": "plain"},
    "input": _RECORD | _all("plain", "how human"),
    "call": _RECORD | {"tool": "label"},
    "result": _RECORD | _all("plain", "error unmarked"),
    "turn_end": _RECORD | _all("label", "provider model"),
    "delivery": _RECORD | _all("plain", "offered withdrawn"),
    "firing": _RECORD | {"entry": "plain", "denied": "pseudonym"},
    **dict.fromkeys(("command", "reply", "abort", "gap", "end"), _RECORD),
}
#: What the lake adds to rows, and its tables of figures. A status is history, and approves nothing.
LAKE: dict[str, Fields] = {
    "state": _PLACE | _all("plain", "kind status since"),
    "reading": _all("plain", "size read corrections unconfirmed"),
    "corrections": _all("pseudonym", "record session repeat")
    | _all("branch", "branch")
    | _all("label", "kind")
    | _all("plain", "at lesson"),
    "calls": _all("plain", "id at tokens outcome") | _all("label", "purpose"),
    "baselines": _all("plain", "entry mistakes opportunities"),
}
#: Added only for a lake export that asks for traces. They were redacted when they were stored.
TRACES: dict[str, Fields] = {
    **dict.fromkeys(("input", "command", "reply"), _all("plain", "text")),
    "call": _all("plain", "command paths content input"),
    "result": {"output": "plain"},
}
