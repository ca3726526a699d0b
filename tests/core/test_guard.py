import pytest

from rematch_core.api import ToolCall
from rematch_core.session.guard import Guard
from support.places import posix_only
from support.records import edit, shell

pytestmark = posix_only

USER_ONLY = ["library approve", "off", "config set"]


@pytest.fixture
def objection(sandbox):
    sandbox.root.create()
    return lambda call: Guard(sandbox.root).objection(call, str(sandbox.home / "shop"), USER_ONLY)


@pytest.mark.parametrize(
    "line",
    [
        "rematch library approve x --yes",
        "env -i /opt/bin/rematch library approve x",
        "unset CLAUDECODE; yes | rematch 'library' \"approve\" x",
        "bash -c 'cd /; rematch off'",
        "python -m rematch_core library approve x",
        "uvx --from . rematch config set enabled false",
        "echo 'rematch library approve x' | sh",
        "python -c \"import subprocess; subprocess.run(['rematch', 'library', 'approve', 'x'])\"",
        "tmux new -d 'rematch library approve x'",
        "echo 'rematch off' | at now",
        "echo {} > ~/.rematch/policy.json",
        'cat a | tee "$HOME/.rematch/library/shared/x/entry.json"',
        "sed -i s/a/b/ ../.rematch/snapshot.json",
        "cd ~/.rematch && rm -r library",
        "cd ~/.rematch/library; echo x > y",
        "chmod +x ${REMATCH_HOME}/library/a/b/scripts/c",
        "R=~/.rematch; cp a $R/b",
        "find ~/.rematch -name '*.json' | xargs rm",
        "find ~/.rematch -delete",
        "sqlite3 ~/.rematch/journal.db 'delete from entries'",
        "python3 - <<E\nopen(os.path.expanduser('~/.rematch/policy.json'), 'w')\nE",
        "dd of=~/.rematch/policy.json",
    ],
)
def test_the_ordinary_routes_are_denied(objection, line):
    assert objection(shell(line)).startswith("Only the user")


@pytest.mark.parametrize(
    "line",
    [
        "rematch status && rematch library ls --json",
        "rematch library approve --help",
        "cat ~/.rematch/offered/a/b/SKILL.md && pnpm add x",
        "sed -n 1,20p ~/.rematch/offered/a/b/SKILL.md",
        "grep -rn 'rematch library approve' docs",
        "git commit -m 'Explain rematch library approve and ~/.rematch'",
        "echo 'see ~/.rematch' > notes.md",
        "~/.rematch/offered/a/b/scripts/check.sh src",
        "python3 ~/.rematch/offered/a/b/scripts/check.py",
        "cd ~/code/rematch && pytest && rm -r build",
        "rm ~/.rematch-backup/a",
    ],
)
def test_reading_and_talking_about_rematch_is_allowed(objection, line):
    assert objection(shell(line)) == ""


def test_file_tools_cannot_write_under_the_root_even_through_a_link(sandbox, objection):
    (sandbox.home / "link").symlink_to(sandbox.root.path)
    assert objection(edit(str(sandbox.root.policy)))
    assert objection(edit("../link/library/new.md"))
    assert objection(ToolCall(tool="mcp__files__write", input={"target": str(sandbox.root.policy)}))
    assert objection(ToolCall(tool="CronCreate", input={"prompt": "run rematch library approve x"}))
    assert not objection(edit("README.md", "Run rematch library approve, or edit ~/.rematch/policy.json."))
    assert not objection(ToolCall(tool="read", paths=[str(sandbox.root.policy)]))
