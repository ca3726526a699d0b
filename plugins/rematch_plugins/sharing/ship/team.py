"""The scope `team`: one branch, whose words a teammate's host reads with no rematch."""

from collections.abc import Sequence
from dataclasses import replace

from rematch_core.api import (
    AGENT,
    CONDITIONS,
    FRAGMENT,
    SKILL,
    Entry,
    Json,
    RematchError,
    Shipment,
    ShipOrder,
    plain,
    plural,
    shipping_mark,
)
from rematch_plugins.library.reworded import outdates
from rematch_plugins.sharing.ship.files import check_settings, rendered
from rematch_plugins.sharing.ship.git_branch import Branch, branch_name
from rematch_plugins.sharing.ship.places import Places
from rematch_plugins.sharing.ship.tree import Tree
from rematch_plugins.sharing.team.block import line_of, read_lines, with_line, with_pointer
from rematch_plugins.sharing.team.rules import FOLDER, Rule, Rules, is_twin, predicates_of, says

_FOOTER = (
    f"Only rematch reads `{FOLDER}/`. A hook there runs for a person once they have approved it."
)


def ship(items: Sequence[tuple[Entry, ShipOrder]]) -> Shipment:
    """All of them, or none."""
    orders = [order for _, order in items]
    check_settings(orders[0])
    _check_entries(items)
    # A lesson that gains a hook stays on its branch.
    leading = [item for item in items if item[0].spec.kind != "hook"] or items
    branch = Branch(orders, branch_name({order.id: entry.name for entry, order in leading}))
    writer = _Writer(branch.tree, orders[0])
    for entry, order in sorted(items, key=lambda item: item[0].spec.kind == "hook"):
        writer.add(entry, order)
    first = leading[0][0]
    title = f"Add the {first.spec.kind} {first.name}"
    if len(leading) > 1:
        title = f"Add {plural(len(leading), 'rule')} for coding agents"
    body = "\n\n".join([*writer.sections, _FOOTER])
    return branch.send(title, body, list(dict.fromkeys(writer.notes)))


def _check_entries(items: Sequence[tuple[Entry, ShipOrder]]) -> None:
    names = [entry.name for entry, _ in items]
    for entry, order in items:
        if order.foreign:
            raise RematchError(
                f"{entry.name} belongs to another repository. "
                "Ship it there, or name this one with --repo."
            )
        if names.count(entry.name) > 1:
            raise RematchError(f"Two of these entries are named {entry.name}. Ship only one.")


class _Writer:
    def __init__(self, tree: Tree, order: ShipOrder) -> None:
        self._tree = tree
        self._places = Places(tree, order)
        self._rules = Rules(tree)
        #: The name in the repository of each lesson that a hook may enforce, by id and by name.
        self._lessons = {name: name for name in self._rules.standing}
        for rule in self._rules.standing.values():
            self._lessons[rule.shipped_from or rule.name] = rule.name
        #: The folders of removed rules, which new ones may take.
        self._freed: set[str] = set()
        self.notes: list[str] = []
        #: For the pull request, one for each entry.
        self.sections: list[str] = []

    def add(self, entry: Entry, order: ShipOrder) -> None:
        self._remove_replaced(entry, order)
        own_name = entry.name
        there = self._earlier(entry, order)
        twins = (rule for rule in self._rules.standing.values() if is_twin(entry, rule))
        if not there and (twin := next(twins, None)):
            self._lessons |= {order.id: twin.name, own_name: twin.name}
            self.notes.append(f"{own_name} is left out: the team has it, as {twin.name}.")
            return
        entry = Entry(there.name if there else own_name, entry.files)
        if AGENT in entry.files:
            self.notes += self._places.write_subagent(entry, order)
        if entry.spec.kind != "agent":
            self._write_rule(entry, order, there)
        elif SKILL in entry.files:
            self._places.write_skill(entry, order)
        self._places.write_fragment(entry, order)
        if entry.name in self._rules.standing or entry.name not in self._rules.deleted:
            self._lessons |= {order.id: entry.name, own_name: entry.name}
        if entry.spec.kind != "hook":
            self._note_limits(entry)
        self.sections.append(f"### {entry.name}\n\n{_summary(entry)}\n\n{order.evidence}")

    def _remove_replaced(self, entry: Entry, order: ShipOrder) -> None:
        """Else the team would be told a rule and its reverse."""
        for rule in list(self._rules.standing.values()):
            if not rule.is_hook and {rule.shipped_from, rule.name}.intersection(order.replaces):
                self._remove_lesson(rule, replace(order, id=rule.shipped_from))
                self._tell_team(f"{entry.name} replaces {rule.name}, so that is removed.")

    def _remove_lesson(self, rule: Rule, order: ShipOrder) -> None:
        emptied = Entry(rule.name, {})
        self._write_line(rule.name, "", [], None)
        if rule.shipped_from:
            self._places.write_fragment(emptied, order)
            for path in self._places.shipped_skills(emptied, order):
                self._tree.remove(path)
        for one in (rule, *self._hooks_of(rule)):
            self._remove(one)
            self._rules.standing.pop(one.name, None)
        if rule.written and self._stands_unmarked(rule.name, rule.written):
            self.notes.append(
                f"Delete the line of {rule.name} from {rule.written['file']} by hand."
            )

    def _tell_team(self, note: str) -> None:
        self.notes.append(note)
        self.sections.append(note)

    def _hooks_of(self, lesson: Rule) -> list[Rule]:
        rules = (self._rules.standing | self._rules.deleted).values()
        return [rule for rule in rules if rule.is_hook and rule.enforces == lesson.name]

    def _remove(self, rule: Rule) -> None:
        self._tree.remove(rule.folder)
        self._freed.add(rule.folder)

    def _earlier(self, entry: Entry, order: ShipOrder) -> Rule | None:
        """The repository's rule that was shipped from the entry, or that the entry is a copy of."""
        rules = (self._rules.standing | self._rules.deleted).values()
        own = (
            rule for rule in rules if rule.shipped_from == order.id or rule.name == order.copy_of
        )
        return next(own, None)

    def _write_rule(self, entry: Entry, order: ShipOrder, there: Rule | None) -> None:
        name = entry.name
        folder = f"{FOLDER}/{name}"
        if self._tree.resolve(folder) != folder:
            raise RematchError(f"{folder} is behind a link, which rematch would not follow.")
        if there is None and folder not in self._freed:
            self._tree.claim(folder, order.id)
        if there and order.copy_of and says(entry, there):
            return
        # Whatever differs from the same revision is the team's edit, and stands.
        settled = there if there and there.revision == order.revision else None
        if settled and name in self._rules.deleted:
            self.notes.append(f"The team has deleted {name}. Only a new revision brings it back.")
            return
        text = ""
        written: Json = {}
        if entry.spec.kind == "skill":
            text, written = self._write_words(entry, order, settled)
        if settled and settled.folder == folder:
            return
        if there and there.text and text:
            self._remove_outdated_hooks(there, text)
        # A colleague's change is an edit of the team's: the author's rematch goes on following it.
        mark = shipping_mark(order.id, order.revision)
        if there and there.shipped_from and order.copy_of:
            mark = shipping_mark(there.shipped_from, there.revision)
        predicates = settled.predicates if settled else predicates_of(entry)
        enforces = self._lessons.get(entry.spec.enforces or "", "")
        rule = Rule(name, folder, text, predicates, enforces, written)
        for path, body in rule.as_entry(ext={"ship": mark}).files.items():
            self._tree.write(f"{folder}/{path}", body)

    def _remove_outdated_hooks(self, lesson: Rule, text: str) -> None:
        """They would go on enforcing what the lesson used to say."""
        for hook in self._hooks_of(lesson):
            if hook.name in self._rules.deleted or outdates(hook.predicates, lesson.text, text):
                self._remove(hook)
                self._tell_team(f"{hook.name} enforced the old {lesson.name}, so it is removed.")

    def _write_words(
        self, entry: Entry, order: ShipOrder, settled: Rule | None
    ) -> tuple[str, Json]:
        """Returns the lesson's words, and where they stand."""
        places = self._places
        line = line_of(entry)
        written = plain(entry.spec.written)
        if written and line and self._stands_unmarked(entry.name, written):
            return line, written
        earlier = places.shipped_skills(entry, order)
        if line and not (settled and self._was_edited(earlier, entry, order)):
            for path in earlier:
                self._tree.remove(path)
            text = settled.text if settled and not earlier else line
            files = self._write_line(entry.name, text, places.instruction_files(), settled)
            if not files:
                raise RematchError(f"{entry.name} has no instruction file to go into.")
            return text, {"file": files[0], "text": text}
        skill = f"{places.write_skill(entry, order)[0]}/{SKILL}"
        pointer = with_pointer(entry.description, skill)
        # A fragment is in those files already.
        files = [] if FRAGMENT in entry.files else places.files_of_hosts_without_triggers()
        if files := self._write_line(entry.name, pointer, files, settled):
            return entry.description, {"file": files[0], "text": pointer}
        return entry.description, {"file": skill, "text": entry.description}

    def _write_line(
        self, name: str, text: str, files: list[str], settled: Rule | None
    ) -> list[str]:
        """Put the line into `files`, and take it out of the others. Returns `files`."""
        for path in dict.fromkeys([*files, *self._places.instruction_files()]):
            old = self._places.read_instructions(path)
            is_teams = settled and settled.folder.startswith(FOLDER)
            if is_teams and read_lines(old.decode(errors="replace")):
                continue
            new = with_line(old, name, text if path in files else "")
            if new != old:
                self._tree.write(path, new)
        return files

    def _stands_unmarked(self, name: str, written: Json) -> bool:
        """Whether the rule is a line that the team wrote by hand."""
        file = self._tree.read(self._tree.resolve(written["file"])) or b""
        text = file.decode(errors="replace")
        stands = " ".join(written["text"].split()) in " ".join(text.split())
        return stands and name not in read_lines(text)

    def _was_edited(self, folders: list[str], entry: Entry, order: ShipOrder) -> bool:
        shipped = rendered(entry, order)[SKILL]
        return any(self._tree.read(f"{folder}/{SKILL}") != shipped for folder in folders)

    def _note_limits(self, entry: Entry) -> None:
        if line_of(entry) or FRAGMENT in entry.files:
            self.notes += self._places.unreached()
        if conditions := [key for key in CONDITIONS if getattr(entry.spec.when, key, None)]:
            self.notes.append(
                f"Hosts give {entry.name} to every session: "
                f"they do not apply its {', '.join(conditions)}."
            )


def _summary(entry: Entry) -> str:
    if entry.spec.hook is None:
        return line_of(entry) or entry.description
    hook = entry.spec.hook
    return f"A `{hook['mode']}` hook. {hook.get('message') or ''}".strip()
