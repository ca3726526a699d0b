"""Splitting, importing, retrieval and audit."""

import re
import shutil
import uuid
from itertools import product

from benchmarks.measure import WORDS, median_seconds, report, scratch, seconds
from rematch_core.api import (
    End,
    HookContext,
    Input,
    Request,
    Start,
    ToolResult,
    append,
    find_project,
)
from rematch_plugins.modes.retrieve import Retrieve
from support.authoring import (
    FIXTURES,
    HELD_OUT,
    SIX_SKILLS,
    SKILLS,
    TUNED,
    added_to_unrelated_prompts,
    answer_questions,
    handbook,
    real_library,
    write_skill,
)
from support.records import shell

SESSIONS = 5000
TURNS = 8
CALLS = 5


def real_skills(sandbox, repo):
    for name in (TUNED, HELD_OUT):
        answers = dict(answer_questions(name))
        cjk = [
            right for question, right in answers.items() if re.search("[\u3040-\u9fff]", question)
        ]
        counts = (
            f"{sum(answers.values())} of {len(answers)}; "
            f"Japanese and Chinese, {sum(cjk)} of {len(cjk)}"
        )
        print(f"right unit within 6,000 bytes, {name}: {counts}")
    for skills, held_out in product((SIX_SKILLS, None), (False, True)):
        added = added_to_unrelated_prompts(held_out=held_out, skills=skills)
        counts = (
            f"{sum(map(bool, added))} of {len(added)}; {sum(added) // len(added):,} bytes a prompt"
        )
        live = f"{len(skills or real_library()[0])} skills"
        half = "held out" if held_out else "tuned on"
        print(f"unrelated prompts that get text, {live}, {half}: {counts}")
    indexes = real_library()[1]
    retrieve = Retrieve({"budget": 6000, "min_stems": 2}, HookContext(prepared=lambda: indexes))
    prompt = Input(
        text="how do I pick a partition key for the user model, and test the tool with it?"
    )
    taken = median_seconds(lambda: (retrieve(prompt), retrieve(Request())), 101)
    print(
        f"retrieve, a prompt and its request, {sum(map(len, indexes))} units: {taken * 1000:.2f} ms"
    )
    report(
        "import --forge, 13 skills",
        seconds(lambda: sandbox.run("import", "--forge", SKILLS, cwd=repo)),
    )


def fill_history(sandbox, repo):
    with sandbox.app() as app, app.store.transaction():
        for number in range(SESSIONS):
            records = [Start(at=1, cwd=str(repo), branch=find_project(str(repo)).branch)]
            for turn in range(TURNS):
                word = WORDS[(number + turn) % len(WORDS)]
                records.append(
                    Input(
                        id=uuid.uuid4().hex,
                        text=f"no, the {word} test still fails. Read file {number}",
                    )
                )
                for call in (
                    shell(f"git diff src/{word}{number}-{n}.ts | head") for n in range(CALLS)
                ):
                    records += [call, ToolResult(id=call.id, output="a line of output\n" * 30)]
            append(app.traces.part(f"test/{number}"), [*records, End(at=2)])
            app.sessions.index(f"test/{number}")


def main():
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        for sections in (40, 1000):
            source = write_skill(sandbox.folder / "guide", handbook(sections))
            out = sandbox.folder / f"out{sections}"
            taken = seconds(
                lambda source=source, out=out: sandbox.run("split", source, "--out", out)
            )
            report(f"split, {(source / 'SKILL.md').stat().st_size // 1000} KB", taken)
        if SKILLS.is_dir():
            real_skills(sandbox, repo)
        shutil.copy(FIXTURES / "instructions.md", repo / "AGENTS.md")
        fill_history(sandbox, repo)
        report(f"audit, {SESSIONS:,} sessions", seconds(lambda: sandbox.run("audit", cwd=repo)))
