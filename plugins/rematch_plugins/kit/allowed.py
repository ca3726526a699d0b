"""The allow-list itself. What is not named here never leaves, whichever plugin wrote it."""

import re
from typing import Literal

#: How a field leaves: as it is (a number, a flag or one of rematch's own words), or made safe as what it is.
Way = Literal["plain", "pseudonym", "pseudonyms", "label", "name", "branch", "origin", "evidence", "revision"]
Fields = dict[str, Way]


def _all(way: Way, names: str) -> Fields:
    return dict.fromkeys(names.split(), way)


#: Keys of `entry.json`. Plugins' notes under `ext`, and unknown keys, stay behind.
SPEC_KEYS = ("format", "kind", "when", "mistake", "enforces", "hook", "transfer", "fork_path")

EVIDENCE = _all("pseudonym", "session record offending corrected thread") | _all("plain", "at human")
REVISION = _all("plain", "hash kind parts findings sound quoted always_on")

_CONTENT: Fields = {"revision": "revision", "evidence": "evidence", "parent": "plain"}
_PLACE: Fields = {"name": "name", "branch": "branch"}
_STANDING = _all("plain", "standing recount")
#: Journal events, with the fields of their data. Approvals, trials and the local gate's second looks are not here.
EVENTS: dict[str, Fields] = {
    "staged": _CONTENT | _PLACE | {"origin": "origin"},
    **dict.fromkeys(("amended", "edited", "repeated"), _CONTENT),
    **dict.fromkeys(("keep", "probation", "drift", "fail", "retire", "disable", "enable", "revive"), _STANDING),
    "pinned": {"pinned": "plain"},
    "moved": _PLACE,
    "renamed": {"name": "name"},
    "undone": _CONTENT | _PLACE | _STANDING | _all("plain", "pinned undoes"),
    "erased": {},
    "vote": _all("pseudonym", "voter thread") | _all("plain", "vote at") | {"model": "label"},
    "forgot": {"names": "pseudonyms", "branch": "branch"},
}
#: `library export` carries no counters and no evidence, so neither does a work machine's journal.
NOT_FROM_WORK = ("vote", "repeated", "forgot")

#: A cause is free text, so only these leave. Any other becomes the name of its event.
CAUSES = re.compile(
    r"amended|edited|reworded|said again|disabled|enabled|pinned|unpinned|moved|declined|forgotten|reinstalled"
    r"|retired by the user|created again|made a fragment|its folder was deleted|it is about the user"
    r"|(superseded by|shared as) [0-9a-f]{12}|kept in \d+ repositories|\d+ clean sessions|a vote was replaced"
    r"|(\d+ sessions with|\d+ of its last \d+ sessions had) (harm|recurrence)|a fact from [\d-]+ is over \d+ days old"
    r"|a file that (its predicate needs|it names) is gone|it is for another model|the mistake happened again"
    r"|the user (disabled it|repeated the lesson|objected to what it led to|corrected the agent)"
    r"|its situation (did not come up|came up, and nothing went wrong)|its hook denied the mistake"
    r"|(a call that it matched was part of|the session had) an error cluster or a takeover"
    r"|no classifier has read the session|the trace has a gap|its name was taken"
    r"|its repository has a remote now|the user took it back|undid [a-z]+|it was not working"
    r"|its approved text was lost|its latest decisions may have been lost"
)

SESSION: Fields = (
    _all("pseudonym", "key thread")
    | _all("label", "harness provider model")
    | _all("branch", "branch")
    | _all("plain", "started last ended live offered gap prompts tool_calls tool_errors aborts commands")
)

_RECORD: Fields = {"id": "pseudonym", "at": "plain", "agent": "pseudonym"}
#: A session's events, by kind.
RECORDS: dict[str, Fields] = {
    "start": _RECORD | _all("label", "source version model") | {"branch": "branch", "offered": "plain"},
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
