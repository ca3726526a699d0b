"""Shipping from a small and a large repository, and carrying a library."""

import subprocess

from benchmarks.measure import fill_library, report, scratch, seconds
from support.sharing import Team, stage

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


def main():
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
