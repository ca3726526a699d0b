"""The real skills, and the questions that retrieval is measured on."""

import csv
import json
from functools import cache

from rematch_core.api import Entry, HookContext, Input, Request
from rematch_plugins.authoring.routers import split_skill
from rematch_plugins.authoring.skills import skill_of
from rematch_plugins.modes.index import index_entry
from rematch_plugins.modes.retrieve import Retrieve
from support.places import PROJECT, SHARED

SKILLS = SHARED / "skills"
#: Retrieval was tuned on the first set. The performance page says what the second has been used
#: for.
TUNED, HELD_OUT = "questions.tsv", "questions-held-out.tsv"
#: The bound on unrelated prompts is stated for these six.
SIX_SKILLS = (
    "browser-qa",
    "create-plan",
    "create-specification",
    "laravel-verification",
    "returns-reverse-logistics",
    "systematic-debugging",
)
FIXTURES = PROJECT / "tests" / "fixtures" / "authoring"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def write_skill(folder, body="Be brief.\n", description="When replying, be brief.", files=None):
    texts = {"SKILL.md": f"---\nname: {folder.name}\ndescription: {description}\n---\n{body}"} | (
        files or {}
    )
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    return folder


def handbook(sections=40):
    """A body of about 900 bytes a section."""
    return "".join(
        f"## Topic {n}\n\n{f'Handle widget{n} with care and patience. ' * 22}\n\n"
        for n in range(sections)
    )


def retriever(indexes):
    """Gives the text that is added to a prompt.

    Nothing counts as delivered, so each prompt stands alone.
    """
    retrieve = Retrieve({"budget": 6000, "min_stems": 2}, HookContext(prepared=lambda: indexes))

    def retrieved(prompt):
        retrieve(Input(text=prompt))
        effect = retrieve(Request())
        return effect.tell if effect else ""

    return retrieved


@cache
def real_library():
    """All 13 skills, split: the first line and the parts of each, and their indexes."""
    split = {}
    indexes = []
    for path in sorted(SKILLS.glob("*/SKILL.md")):
        skill = skill_of(Entry.read(path.parent))
        entry, parts = split_skill(skill, {})
        split[path.parent.name] = skill.frontmatter.count("\n") + 1, parts
        indexes.append(index_entry(entry))
    return split, indexes


def answer_questions(name):
    """Each question with whether its unit was delivered, when all 13 skills are offered
    together.
    """
    split, indexes = real_library()
    retrieved = retriever(indexes)
    with (FIXTURES / name).open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            first, parts = split[row["skill"]]
            part = next(part for part in parts if int(row["line"]) - first in part.lines)
            message = retrieved(row["question"])
            assert len(message.encode()) <= 6000
            yield row["question"], part.text.strip() in message


def added_to_unrelated_prompts(*, held_out, skills=None):
    """The bytes added to each prompt of one half of the real ones.

    Every second prompt was never tuned on.
    """
    lines = (SHARED / "corrections" / "dev.jsonl").read_bytes().splitlines()[held_out::2]
    indexes = dict(zip(*real_library(), strict=True))
    retrieved = retriever([indexes[name] for name in skills or indexes])
    return [len(retrieved(json.loads(line)["text"]).encode()) for line in lines]
