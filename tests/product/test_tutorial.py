"""Follows the tutorial to the letter.

A block is a transcript, or the file that the text before it names last.
"""

import re
import shlex

from support.places import PROJECT

PAGE = (PROJECT / "docs" / "extending" / "plugin-tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial_works_as_it_is_written(author):
    folder = author.home
    commands = []
    for before, language, block in re.findall(
        r"(.*?)^```(\w+)\n(.*?)^```$", PAGE, re.DOTALL | re.MULTILINE
    ):
        if language != "console":
            path = folder / re.findall(r"`([^`]+)`:", before)[-1]
            path.parent.mkdir(exist_ok=True)
            path.write_text(block, encoding="utf-8")
            continue
        for line, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(line)
            if program == "cd":
                folder /= arguments[0]
                continue
            assert program == "rematch"
            done = author.run(*arguments, cwd=folder, status=int("[no-sudo]" in expected))
            pattern = ".*".join(re.escape(piece.strip()) for piece in expected.split("..."))
            assert re.fullmatch(pattern, (done.stdout + done.stderr).strip(), re.DOTALL), (
                done.stdout + done.stderr
            )
            commands.append(line)
    assert len(commands) == PAGE.count("$ rematch ") > 0
    assert "use-make" not in author.entries()
