"""The digest and the approval dialog, and the model's read-only view of the library."""

from rematch_core.api import SKILL, Item, Json, LiveSession, Root, has_seen

#: The first is under the cursor, so a stray Enter decides nothing. `confirm` would not tell Esc from "no".
LATER, APPROVE, DECLINE = CHOICES = ("Not now", "Approve", "Decline")
TOOL = {
    "name": "rematch",
    "label": "rematch",
    "description": "Read the user's standing corrections: list those that apply here, or give one's name for its text.",
    "parameters": {"type": "object", "properties": {"name": {"type": "string", "description": "An entry to read"}}},
    "loadMode": "essential",  # without it, omp leaves the tool out of the list
    "approval": "read",
}


def greeting(session: LiveSession, root: Root, *, attended: bool) -> Json:
    """The news at the start of a session. A person is asked once about each pending revision."""
    waiting = [item for item in session.digest.items() if item.revision and not has_seen(root, item.key)]
    return {"notice": session.digest.news(attended=attended)} | _dialog(session, waiting if attended else [])


def command(session: LiveSession, argument: str, *, can_ask: bool) -> Json:
    """`/rematch [NAME]`. Only a dialog approves: a model can start a host of its own and hand it a command."""
    waiting = [item for item in session.digest.items() if item.revision]
    if not argument:
        return {"notice": session.digest.show()} | _dialog(session, waiting if can_ask else [])
    name = argument.split()[-1]
    named = [item for item in waiting if name in (item.entry, item.data["name"])]
    if not named:
        return {"notice": f"Nothing named {name} waits for approval here. /rematch lists what does."}
    return _dialog(session, named) if can_ask else {"notice": "\n\n".join(item.text for item in named)}


def answered(session: LiveSession, choice: object, queue: list[list[str]]) -> Json:
    """`queue` has the entry and revision that the dialog showed, then those still to be shown."""
    if choice not in CHOICES:
        return {}
    (entry, revision), rest = queue[0], queue[1:]
    notice = ""
    if choice == APPROVE:
        notice = session.digest.approve(entry, revision).rpartition("\n")[2]
    elif choice == DECLINE:
        notice = session.digest.decline(entry)
    waiting = [item for item in session.digest.items() if [item.entry, item.revision] in rest]
    return {"notice": notice} | _dialog(session, waiting)


def _dialog(session: LiveSession, items: list[Item]) -> Json:
    if not items:
        return {}
    first = items[0]
    text = session.digest.full_text(first)
    if first.entry not in text:  # an error in place of the content, which must not be approved unseen
        return {"notice": text}
    queue = [[item.entry, item.revision] for item in items]
    question = f"rematch: approve {first.data['pending']} of {first.data['name']}, shown above?"
    return {"dialog": {"text": text, "question": question, "choices": CHOICES, "queue": queue}}


def tool_text(session: LiveSession, root: Root, name: str) -> str:
    """Only what the session was offered. Pending text is not for the model, and nothing is marked as seen."""
    if not session.active:
        return "rematch is off here."
    if name:
        entry = next((entry for entry in session.entries if entry.name == name), None)
        if entry is None:
            return f"No entry named {name} applies here. Call this tool with no name to list those that do."
        skill = (entry.skill_folder(root) / SKILL).read_text(encoding="utf-8") if entry.folder else ""
        parts = (skill, entry.fragment, entry.agent.get("description"), entry.hook.get("condition"))
        return "\n\n".join(filter(None, parts))
    lines = [
        f"- {entry.name} ({entry.status}): "
        + (entry.description or entry.hook.get("condition") or entry.agent.get("description") or "prompt text")
        for entry in session.entries
    ]
    waiting = ", ".join(item.data["name"] for item in session.digest.items() if item.revision)
    return "\n".join(lines or ["No entry applies here."]) + (f"\nOnly the user can approve: {waiting}." * bool(waiting))
