"""The hook definition, for a teammate who has pre-commit and no rematch."""

import json
import sys

from support.sharing import Team, rule_files


def test_pre_commit_installs_the_hook_and_it_stops_an_added_line(sandbox, run, source):
    (sandbox.bin / "rematch").unlink()
    hooks = {"repo": str(source), "rev": sandbox.git(source, "rev-parse", "HEAD")}
    config = {"repos": [hooks | {"hooks": [{"id": "rematch-check"}]}]}
    files = rule_files("no-log", "When logging, use the logger.", mistake={"content": "console"})
    team = Team(
        sandbox, files | {".pre-commit-config.yaml": json.dumps(config), "a.ts": "console\n"}
    )

    def commit(text, status):
        (team.repo / "a.ts").write_text(text)
        team.git("add", "-A")
        script = 'cd "$1" && exec "$2" -m pre_commit run'
        return run("sh", "-c", script, "sh", team.repo, sys.executable, status=status)

    assert "Passed" in commit("console\nlogger\n", 0)
    assert "a.ts:2: [no-log]" in commit("console\nconsole.log\n", 1)
