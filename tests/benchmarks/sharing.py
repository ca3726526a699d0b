"""Shipping from a small and a large repository, checking a commit, and carrying a library."""

import os
import subprocess
from functools import partial

from benchmarks.measure import fill_library, median_seconds, report, scratch, seconds
from support.sharing import Team, rule_files, stage

LARGE = 100_000
ENTRIES = 200


def grow(team):
    """Commit many files without writing them to the checkout."""
    blob = team.git("rev-parse", "HEAD:README.md")
    listing = "".join(
        f"100644 {blob}\tsrc/{number // 100}/{number}.ts\n" for number in range(LARGE)
    )
    subprocess.run(
        ["git", "update-index", "--index-info"], cwd=team.repo, input=listing, text=True, check=True
    )
    team.git("commit", "-q", "-m", "Grow")
    team.git("push", "-q")


def measure_check():
    """2,000 files of 100 lines, 30 rules, and a commit that adds 30 lines to each of 10 files."""
    with scratch() as sandbox:
        lines = "".join(f"const value{number} = compute({number});\n" for number in range(100))
        files = {f"src/{number // 50}/{number}.ts": lines for number in range(2000)}
        for number in range(30):
            mistake = {"path": r"^src/.*\.ts$", "content": rf"\bold{number}\("}
            files |= rule_files(f"rule-{number}", f"Do not call old{number}.", mistake=mistake)
        team = Team(sandbox, files)
        for number in range(10):
            (team.repo / f"src/0/{number}.ts").write_text(lines + "more();\n" * 29 + "old1();\n")
        team.git("add", "-A")
        for option, goal in (("--staged", " (target 500 ms)"), ("--all", "")):
            run = partial(sandbox.run, "check", option, cwd=team.repo, status=1)
            before = os.times()
            taken = median_seconds(run, 9)
            after = os.times()
            used = sum(after[2:4]) - sum(before[2:4])
            report(f"check {option}{goal}, {used / 9 * 1000:.0f} ms of CPU", taken)


def main():
    measure_check()
    with scratch() as sandbox:
        team = Team(sandbox)
        out = sandbox.folder / "out"

        def timed(what, *arguments):
            report(what, seconds(lambda: sandbox.run(*arguments, cwd=team.repo)))

        stage(sandbox, team.repo, "small")
        timed("ship --push, 1 file in the repository", "ship", "small", "--push")
        grow(team)
        fill_library(sandbox, team.repo, ENTRIES, 10)
        stage(sandbox, None, "large")
        timed(f"ship --push, {LARGE:,} files and {ENTRIES} entries", "ship", "large", "--push")
        timed(f"library export, {ENTRIES} entries", "library", "export", "--to", out, "--yes")
        sandbox.env["REMATCH_HOME"] = str(sandbox.folder / "other")
        timed(f"library import, {ENTRIES} entries", "library", "import", out, "--yes")
