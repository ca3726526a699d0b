from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated
from urllib.parse import unquote

from typer import Argument, Option

from rematch_core.api import (
    AGENT,
    FRAGMENT,
    SKILL,
    SPEC,
    App,
    Entry,
    RematchError,
    plural,
    pretty_json,
    say,
    say_json,
    slug,
    write_folder,
)
from rematch_plugins.authoring.links import relative_targets
from rematch_plugins.authoring.parts import Part
from rematch_plugins.authoring.routers import split_skill
from rematch_plugins.authoring.skills import Skill, parse_skill, read_markdown, skill_of
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.units import INDEX, LONGEST_UNIT

_ALWAYS = pretty_json({"kind": "skill", "when": {"always": True}}).encode()


def split(
    app: App,
    path: Annotated[Path, Argument(metavar="PATH", help="A skill's folder, or a Markdown file.")],
    out: Annotated[
        Path,
        Option("--out", metavar="DIR", help="The new skill's folder, which must be new or empty."),
    ],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would be written, and write nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Cut a large skill by its headings into a small router and units.

    No model is used, and no line is lost.
    """
    source = path.resolve() / SKILL if path.is_dir() else path.parent.resolve() / path.name
    out = out.resolve()
    if not source.is_file():
        raise RematchError(f"{source} is not a file. Give a skill's folder or a Markdown file.")
    text = read_markdown(source)
    if out.is_relative_to(app.root.path.resolve()) or (
        source.name == SKILL and out.is_relative_to(source.parent)
    ):
        raise RematchError(
            f"{out} is inside the skill or rematch's own folder. Give --out a new folder elsewhere."
        )
    skill, folder = _read(source, text)
    skill = replace(skill, stays_manual=skill.manual)
    # The specification wants a skill to have its folder's name.
    named = replace(skill, name=slug(out.name) or skill.name)
    entry, parts = split_skill(named, {SPEC: _ALWAYS, **folder.files}, keep_frontmatter=True)
    if _needs_writing(entry, out) and not dry_run:
        _write(entry, source.parent, out)
    notes = [*skill.notes(), *_notes(skill, entry, parts, out)]
    notes += [f"{link} is a link, so it was not copied." for link in folder.links]
    if as_json:
        units = [part.file for part in parts]
        say_json(
            {
                "path": str(out),
                "router_bytes": len(entry.files[SKILL]),
                "units": units,
                "notes": notes,
            }
        )
        return
    verb = "Would write" if dry_run else "Wrote"
    say(
        f"{verb} {out}: a router of {len(entry.files[SKILL]):,} bytes and "
        f"{plural(len(parts), 'unit')}."
    )
    for note in notes:
        say(f"  {note}")


def _read(source: Path, text: str) -> tuple[Skill, Entry]:
    """The skill, and what goes with it: its whole folder, or for a loose file what it links to."""
    if source.name == SKILL:
        folder = Entry.read(source.parent)
        return skill_of(folder), folder
    skill = parse_skill(text, source.stem)
    linked = [
        (source.parent / _file_of(target)).resolve() for target in relative_targets(skill.body)
    ]
    inside = [path for path in linked if path.is_relative_to(source.parent) and path.is_file()]
    return skill, Entry(
        skill.name,
        {path.relative_to(source.parent).as_posix(): path.read_bytes() for path in inside},
    )


def _needs_writing(entry: Entry, out: Path) -> bool:
    """False if an earlier run left the same files there."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return True
    if all(
        (out / path).is_file() and (out / path).read_bytes() == data
        for path, data in entry.files.items()
    ):
        return False
    raise RematchError(
        f"{out} already holds files, and nothing is overwritten. Give --out a new folder."
    )


def _write(entry: Entry, source: Path, out: Path) -> None:
    write_folder(out, entry.files, executable=False)
    for path in entry.files:
        if (source / path).is_file():  # a script stays executable, and a private file private
            (out / path).chmod((source / path).stat().st_mode & 0o777 | 0o600)


def _notes(skill: Skill, entry: Entry, parts: list[Part], out: Path) -> Iterator[str]:
    if entry.name != out.name:
        yield f"Hosts want a skill's folder to have its name. Rename it to {entry.name}."
    elif entry.name != skill.name:
        yield (
            f"It is named {entry.name}, after its folder. "
            f"To keep the name, end --out with {skill.name}."
        )
    if skill.extra_keys:
        yield f"The original's frontmatter is quoted in {INDEX}."
    if entry.description != skill.description:
        yield f"The description was too long, and is cut. All of it is in {INDEX}."
    others = entry.files.keys() - {SKILL, SPEC, AGENT, FRAGMENT, *entry.units, *entry.scripts}
    if skill.stays_manual:
        yield "It is still for you alone to call up. Only `rematch import --forge` can stage it."
    elif others:
        yield (
            "It holds files that an entry cannot, so stage it with `rematch import --forge`, "
            "not `create --from`."
        )
    for part in parts:
        if (size := len(part.text.encode())) > LONGEST_UNIT:
            yield (
                f"{part.file} is one block of {size:,} bytes, which stays whole. "
                "`retrieve` points to it."
            )
    present = {PurePosixPath(path) for path in entry.files}
    present |= {folder for path in present for folder in path.parents}
    targets = relative_targets(skill.body)
    dead = [target for target in targets if PurePosixPath(_file_of(target)) not in present]
    if dead:
        yield f"Linked, but not in the skill's folder: {', '.join(dead)}."


def _file_of(target: str) -> str:
    return unquote(target.partition("#")[0]).replace("\0", "")
