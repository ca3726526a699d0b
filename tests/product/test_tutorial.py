"""Follows the tutorials to the letter.

A block is a transcript, or belongs to the file that the text before it names last. It is that whole
file, unless the text quotes "From" it, or puts the block "before its last line".
"""

import re
import shlex

from support.places import PROJECT, posix_only

BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def apply_to_file(folder, before, block):
    path = folder / re.findall(r"`([^`]+)`:", before)[-1]
    if re.search(r"From `[^`]+`:\s*\Z", before):
        assert block in path.read_text(encoding="utf-8")
        return
    if "before its last line" in before:
        *lines, last = path.read_text(encoding="utf-8").splitlines(keepends=True)
        block = "".join([*lines, block, last])
    path.parent.mkdir(exist_ok=True)
    path.write_text(block, encoding="utf-8")


def follow(author, name):
    page = (PROJECT / "docs" / "extending" / name).read_text(encoding="utf-8")
    folder = author.home
    commands = []
    for before, language, block in BLOCK.findall(page):
        if language != "console":
            apply_to_file(folder, before, block)
            continue
        for line, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(line)
            if program == "cd":
                folder /= arguments[0]
                continue
            assert program == "rematch"
            done = author.run(*arguments, cwd=folder, status=int("[no-sudo]" in expected))
            output = (done.stdout + done.stderr).strip()
            pattern = ".*".join(re.escape(piece.strip()) for piece in expected.split("..."))
            assert re.fullmatch(pattern, output, re.DOTALL), output
            commands.append(line)
    assert len(commands) == page.count("$ rematch ") > 0


def test_the_lint_tutorial_works_as_it_is_written(author):
    follow(author, "plugin-tutorial.md")
    assert "use-make" not in author.entries()


@posix_only
def test_the_adapter_tutorial_works_as_it_is_written(author):
    follow(author, "adapter-tutorial.md")
    assert not (author.home / ".acme").exists()
