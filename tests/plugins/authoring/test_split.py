import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rematch_core.api import Entry, parse_document
from rematch_plugins.authoring.links import relink
from rematch_plugins.authoring.parts import _DEFINITIONS, cut_body
from rematch_plugins.authoring.routers import split_skill
from rematch_plugins.authoring.skills import Skill, skill_of
from support.authoring import SKILLS, handbook, tree, write_skill
from support.places import needs_shared

LARGE = """claude-api copilot-cli-quickstart cosmosdb-datamodeling returns-reverse-logistics
skill-creator systematic-debugging writing-skills"""
BLOCKS = [
    *(
        "# Title",
        "## Same",
        "### 見出し",
        "Setext\n---",
        "---",
        "",
        "    indented [a](code.md)",
        "<div>\nhtml\n</div>",
    ),
    *(
        "word " * 300,
        "line of prose\n" * 500,
        "- item " + "long " * 200,
        "  - nested\n    ```\n    # in\n    ```",
    ),
    *(
        "```\n# no heading\n" + "code [a](b.md)\n" * 250 + "```",
        "````md\n```\n## inner\n```\n````",
        "~~~\n# open",
    ),
    *(
        "[a](ref.md) [b](../up.md) [c](#same) [d](#nowhere) `[e](span.md)` ![f](<p q.png>)",
        "[g][label]",
    ),
    *(
        "[label]: notes/n.md",
        "> quote\n> ## quoted",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "a\u2028b\x0cc",
        "[h](units/01-title.md)",
    ),
]


def rebuild(texts):
    """The body that was cut, from the text of each part by its file."""
    names = {file.removeprefix("units/") for file in texts}

    def original(_line, target):
        name, mark, fragment = target.partition("#")
        return mark + fragment if name in names else target.removeprefix("../")

    pieces = []
    for file in sorted(texts):
        rest = texts[file].partition("\n")[2]
        pieces.append(
            rest[len(_DEFINITIONS) :].partition("\n\n")[2]
            if rest.startswith(_DEFINITIONS)
            else rest[1:]
        )
    return relink("".join(pieces), original)


def fences(text):
    return [token.map for token in MarkdownIt().parse(text) if token.type == "fence"]


def links(text):
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    return [token.attrs["href"] for token in inline if token.type == "link_open"]


def parts_in(folder):
    files = {path: data.decode() for path, data in tree(folder).items()}
    return {
        path: text
        for path, text in files.items()
        if path.startswith("units/") and "00-index" not in path
    }


def assert_valid_router(data, name):
    fields = yaml.safe_load(data.decode().split("---\n")[1])
    assert len(data) <= 4096
    assert (list(fields), fields["name"]) == (["name", "description"], name)
    assert 0 < len(fields["description"]) <= 1024


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(BLOCKS), st.sampled_from(["\n", "\n\n"])), max_size=25),
    st.booleans(),
)
def test_any_body_is_rebuilt_from_its_parts_and_no_fence_is_cut(blocks, final_newline):
    body = "".join(block + gap for block, gap in blocks)
    body = body if final_newline else body.rstrip("\n")
    parts = cut_body(body)
    assert rebuild({part.file: part.text for part in parts}) == body
    assert not [
        part.file for part in parts for first, end in fences(body) if first < part.lines.start < end
    ]


@needs_shared
@pytest.mark.parametrize("name", LARGE.split())
def test_a_real_skill_splits_whole_and_the_same_each_time(sandbox, name):
    first = sandbox.folder / name
    sandbox.run("split", SKILLS / name, "--out", first)
    again = split_skill(skill_of(Entry.read(SKILLS / name)), {}, keep_frontmatter=True)[0]
    body = parse_document((SKILLS / name / "SKILL.md").read_text(encoding="utf-8")).body
    parts = parts_in(first)
    assert tree(first).items() >= again.files.items()
    assert rebuild(parts) == body
    assert sum(len(fences(text)) for text in parts.values()) == len(fences(body))
    assert_valid_router((first / "SKILL.md").read_bytes(), name)
    listed = {
        (page.parent / link).resolve()
        for page in (first / "SKILL.md", first / "units/00-index.md")
        if page.exists()
        for link in links(page.read_text(encoding="utf-8"))
    }
    assert all(path.exists() for path in listed)
    assert listed >= {first / path for path in parts}


def test_links_anchors_and_definitions_lead_where_they_did(sandbox):
    body = (
        "# Guide\nSee [a](docs/a.md), [b](#topic-9) and [c][ref], not `[d](docs/a.md)`.\n\n"
        f"{handbook(10)}"
    )
    source = write_skill(
        sandbox.folder / "guide", body + "[ref]: docs/a.md#top\n", files={"docs/a.md": "A\n"}
    )
    out = sandbox.folder / "out" / "guide"
    sandbox.run("split", source, "--out", out)
    text = (out / "units/01-guide.md").read_text()
    assert links(text) == ["../docs/a.md", "11-topic-9.md#topic-9", "../docs/a.md#top"]
    assert all((out / "units" / link.partition("#")[0]).is_file() for link in links(text))
    assert "`[d](docs/a.md)`" in text


def test_a_fence_larger_than_a_unit_stays_whole_and_is_named(sandbox):
    fence = "```\n" + "# a comment\n" * 800 + "```\n"
    source = write_skill(sandbox.folder / "big", f"## Script\n{fence}## After\nDone.\n")
    said = sandbox.run("split", source, "--out", sandbox.folder / "out" / "big").stdout
    assert "units/01-script.md is one block" in said
    assert fence in parts_in(sandbox.folder / "out" / "big")["units/01-script.md"]


@pytest.mark.parametrize(
    "description", ["短" * 3000, "😀" * 1024, "\x85\ufeff" * 600 + "a", "a: b"]
)
def test_the_router_is_small_and_valid_whatever_the_skill(description):
    body = "".join(f"## Heading number {n}\n{'text ' * 40}\n" for n in range(3000))
    entry, parts = split_skill(Skill("n" * 56, description, body), {})
    assert_valid_router(entry.files["SKILL.md"], "n" * 56)
    assert len(parts) < 500


def test_a_file_as_windows_saves_it_splits_like_a_clean_one(sandbox):
    source = write_skill(sandbox.folder / "guide", handbook())
    sandbox.run("split", source, "--out", sandbox.folder / "a/guide")
    (source / "SKILL.md").write_bytes(
        b"\xef\xbb\xbf" + re.sub(b"\n", b"\r\n", (source / "SKILL.md").read_bytes())
    )
    sandbox.run("split", source / "SKILL.md", "--out", sandbox.folder / "b/guide")
    assert tree(sandbox.folder / "a") == tree(sandbox.folder / "b")


def test_a_router_says_where_a_long_section_goes_on():
    long = "## Long\n" + f"{'word ' * 400}\n\n" * 3
    subsections = "## Rest\n" + handbook(150).replace("##", "###")
    few, many = (
        split_skill(Skill("guide", "Read it.", f"# Guide\nHi.\n{long}{rest}"), {})[0]
        for rest in ("", subsections)
    )
    assert (
        "(units/02-long.md), [part 2](units/03-long.md), [part 3](units/04-long.md)\n"
        in few.text("SKILL.md")
    )
    assert "- [Long](units/002-long.md) and the next 2\n" in many.text("SKILL.md")


def test_a_dry_run_writes_nothing_and_names_only_dead_links(sandbox):
    source = write_skill(
        sandbox.folder / "guide",
        "[a](./docs/a.md) [b](docs/) [c](gone.md)\n",
        files={"docs/a.md": ""},
    )
    answer = sandbox.json("split", source, "--out", sandbox.folder / "out/guide", "--dry-run")
    assert "import --forge" in answer["notes"][0]
    assert answer["notes"][1:] == ["Linked, but not in the skill's folder: gone.md."]
    assert not (sandbox.folder / "out").exists()


def test_it_never_writes_into_or_over_the_users_files(sandbox):
    source, other = (
        write_skill(sandbox.folder / "own" / name, handbook()) for name in ("guide", "other")
    )
    (sandbox.folder / "link").symlink_to(source)
    before = tree(sandbox.folder / "own")
    for out in (
        source,
        source / "parts",
        other,
        other / "SKILL.md",
        sandbox.folder / "link" / "parts",
        source.parent,
    ):
        assert "--out" in sandbox.run("split", source, "--out", out, status=1).stderr
    assert tree(sandbox.folder / "own") == before


def test_steps_and_rules_stay_in_the_router():
    body = f"## Steps\n\n1. Tag it.\n\n{handbook(8)}## Key rules\n\nNever skip the tag.\n"
    router = split_skill(Skill("release", "Releases.", body), {})[0].text("SKILL.md")
    assert "1. Tag it." in router
    assert "Never skip the tag." in router
    assert "widget3" not in router


def test_steps_that_do_not_fit_in_the_router_are_required_reading():
    steps = "".join(f"## Step {n}\n\n{'Do it well. ' * 200}\n\n" for n in range(4))
    entry, _ = split_skill(Skill("release", "Releases.", steps + handbook(3)), {}, 700)
    required, _, optional = entry.text("SKILL.md").partition("that the task needs")
    assert "read all of these, in order" in required
    assert all(f"[Step {n}]" in required for n in range(4))
    assert "[Topic 1]" in optional


def test_a_skill_that_only_the_user_calls_stays_so_and_still_gets_its_arguments(sandbox):
    source = sandbox.folder / "deploy" / "SKILL.md"
    source.parent.mkdir()
    sections = "".join(f"## Region {n}\n\n{'Some detail. ' * 150}\n\n" for n in range(5))
    source.write_text(
        "---\nname: deploy\ndescription: Deploys.\ndisable-model-invocation: true\n---\n"
        f"# Deploy\n\n{sections}## Target\n\nDeploy to $ARGUMENTS.\n"
    )
    out = sandbox.folder / "split" / "deploy"
    said = sandbox.run("split", source.parent, "--out", out).stdout
    assert skill_of(Entry.read(out)).manual
    assert "stands for: $ARGUMENTS" in (out / "SKILL.md").read_text()
    assert "Dropped" not in said
