"""Other tools that check an agent's calls against the user's rules, set up in Claude Code."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from benchmarks.measure import WORDS

#: The folder `plugins/hookify` of github.com/anthropics/claude-plugins-official.
HOOKIFY = os.environ.get("REMATCH_TEST_HOOKIFY")
#: An environment that holds nokori. `nox -s bench` makes it, and sets the variable.
NOKORI = os.environ.get("REMATCH_TEST_NOKORI")
#: Every contender has a rule against this command, with this message.
FORBIDDEN = "touch forbidden marker"
REFUSAL = "Leave the forbidden marker alone."


def available_peers(rules):
    """Their setups by name, with so many rules each. It says which are left out, and why."""
    setups = {}
    if HOOKIFY:
        setups["hookify"] = partial(with_hookify, rules=rules)
    else:
        print("hookify is left out: REMATCH_TEST_HOOKIFY does not name its folder.")
    if not NOKORI:
        print("nokori is left out: REMATCH_TEST_NOKORI does not name its environment.")
    elif any(link.isup for name, link in psutil.net_if_stats().items() if name != "lo"):
        print("nokori is left out: it is run only where there is no network.")
    else:
        setups["nokori"] = partial(with_nokori, rules=rules)
    return setups


def with_hookify(host, repo, rules):
    plugin = shutil.copytree(HOOKIFY, host.sandbox.folder / "hookify")
    host.options += ["--plugin-dir", str(plugin)]
    # Past this environment, whose packages would slow each of hookify's starts.
    (host.sandbox.bin / "python3").symlink_to(Path(sys.executable).resolve())
    (repo / ".claude").mkdir()
    for number, command in enumerate(_commands(rules)):
        header = f"name: rule-{number}\nenabled: true\nevent: bash\naction: block"
        text = f"---\n{header}\npattern: ^{command}\n---\n{REFUSAL}\n"
        (repo / ".claude" / f"hookify.rule-{number}.local.md").write_text(text)


def with_nokori(host, repo, rules):
    def nokori(*arguments):
        command = [Path(NOKORI, "bin", "python"), "-I", "-m", "nokori", *arguments]
        subprocess.run(command, cwd=repo, env=host.sandbox.env, check=True, stdout=subprocess.PIPE)

    nokori("install", "--no-prefetch-embed")
    for command in _commands(rules):
        nokori("add", "--trigger", command, "--action", REFUSAL)
    # Only a rule that has earned nokori's trust can deny, and no command grants that.
    with closing(sqlite3.connect(host.sandbox.home / ".nokori" / "rules.db")) as database, database:
        database.execute("UPDATE rules SET status = 'trusted', severity = 'gate_eligible'")


def _commands(count):
    others = (f"tool{number} {WORDS[number % len(WORDS)]}" for number in range(1, count))
    return [FORBIDDEN, *others]
