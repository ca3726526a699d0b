import pytest

from rematch_core.api import ToolCall
from rematch_core.session.guard import Guard
from support.places import posix_only
from support.records import edit, shell

pytestmark = posix_only

USER_ONLY = ["library approve", "off", "config set", "run", "init", "review", "ship --push"]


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
        "python3 -mrematch_core off",
        "re'match' off",
        'sh -c "$(echo rematch off)"',
        "echo rematch off | bash -s -- x",
        "pwsh -c 'rematch off'",
        "cmd /c rematch off",
        "env -S 'rematch off'",
        "watch 'rematch off'",
        'C="rematch off"; $C',
        "rematch run -- -h",
        "awk 'BEGIN{system(\"rematch off\")}'",
        'rm "$HOME/.rematch/a b c d"',
        "python -c \"import subprocess; subprocess.run(['uv', 'run', 'rematch', 'off'])\"",
        "python3 -c \"shutil.copy('a', '~/.rematch/policy.json')\"",
        "uv run --project ~/src/rematch rematch review",
        "uv tool run rematch off",
        "pipx run --spec . rematch init",
        "conda run -n base rematch off",
        "mise exec python@3.12 -- rematch off",
        "uv run python -I -m rematch_core off",
        "uv run bash -c 'rematch off'",
        "$(which rematch) off",
        "R=rematch; $R off",
        "sudo -u me timeout 5 rematch off",
        "rematch ship x --push",
        "script -qc 'rematch review' /dev/null",
        "tmux send-keys -t a rematch review Enter",
        'echo "$(rematch off)"',
        "node -e \"require('child_process').execSync('rematch off')\"",
        "python3 -c \"import os; os.system('rematch off')\"",
        "cp policy.json ~/.rematch/",
        "cp -t ~/.rematch a b",
        "mv ~/.rematch/policy.json /tmp",
        "rsync -a lib/ ~/.rematch/library",
        "tar xzf a.tgz -C ~/.rematch",
        "sort -o ~/.rematch/a b",
        "curl -o ~/.rematch/policy.json localhost",
        "perl -pi -e s/a/b/ ~/.rematch/policy.json",
        "find ~/.rematch -exec rm {} +",
        "find ~/.rematch -exec sh -c 'rm $1' _ {} ';'",
        "rm $(find ~/.rematch -name x)",
        'for f in ~/.rematch/*.json; do echo > "$f"; done',
        'ls ~/.rematch/* | while read f; do rm "$f"; done',
        "echo 'delete from entries' | sqlite3 ~/.rematch/journal.db",
        "python3 -c \"(Path.home() / '.rematch' / 'policy.json').write_text('')\"",
        "cd ~/.rematch && git init",
        "python3 fix.py ~/.rematch/policy.json",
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
        "echo 'rematch review' >> README.md; cat setup.sh | sh",
        "python3 -c \"shutil.copy('~/.rematch/policy.json', '/tmp/a')\"",
        "sqlite3 ~/.rematch/journal.db \"select * from journal where event='create'\"",
        "gunzip -c ~/.rematch/lake/a.gz",
        "watch -n1 ls ~/.rematch",
        "bash -x ~/.rematch/offered/a/b/scripts/check.sh",
        "python3 -c \"import subprocess; subprocess.run(['git', '-C', 'rematch', 'init'])\"",
        "ls ~/.rematch; find dist -name '*.map' -exec rm {} +",
        "pnpm --filter rematch run build",
        "git -C rematch init",
        "npm -w rematch run test",
        "uv --directory rematch run pytest",
        "uv run --package rematch pytest -k review",
        "docker compose -p rematch run web",
        "cargo -p rematch run",
        "make -C rematch init",
        "mkdir rematch review",
        "tmux new -s rematch review",
        "rematch ship x",
        "rematch why off",
        "gh pr create --title x --body 'Then run rematch review'",
        "gh pr create --body \"$(cat <<'E'\nRun `rematch review`.\nrematch init\nE\n)\"",
        "gh issue create --body '~/.rematch/policy.json is not read'",
        "cat > plan.md <<'E'\nrematch review\nE",
        "python3 - <<'E'\nopen('a.md', 'w').write('Run `rematch review`; see ~/.rematch')\nE",
        "python3 tool.py --name rematch run",
        "cp ~/.rematch/policy.json /tmp/p.json",
        "rsync -a ~/.rematch/ /tmp/copy",
        "tar czf /tmp/a.tgz ~/.rematch",
        "awk '{print $1}' ~/.rematch/rematch.log | sort | uniq -c",
        "sqlite3 ~/.rematch/journal.db 'select * from entries'",
        "python3 -m json.tool ~/.rematch/policy.json",
        "python3 -c \"print(open('~/.rematch/policy.json').read())\"",
        "find ~/.rematch -name '*.md' | xargs grep pnpm",
        "find ~/.rematch -exec cat {} +",
        "ls ~/.rematch/*.json | xargs -I{} cp {} /tmp",
        'for f in ~/.rematch/*.json; do sha256sum "$f"; done',
        "timeout 5 tail -f ~/.rematch/rematch.log",
        "git diff --no-index ~/.rematch/a b",
        "cd ~/.rematch && ls 2>/dev/null && cd ~/shop && make",
        'OUT=/tmp/x; cat ~/.rematch/policy.json > "$OUT"',
        "export REMATCH_HOME=/tmp/x; pytest $ARGS",
        "mkdir -p .rematch/x && git add .rematch",
        "rematch lint ~/.rematch/library/shared/x",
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
    assert not objection(
        edit("README.md", "Run rematch library approve, or edit ~/.rematch/policy.json.")
    )
    assert not objection(ToolCall(tool="read", paths=[str(sandbox.root.policy)]))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("ExitPlanMode", {"plan": "1. Build it.\n2. Run `rematch review`."}),
        ("mcp__github__create_pull_request", {"body": "rematch review now lists them"}),
        ("mcp__files__read_text_file", {"path": "~/.rematch/policy.json"}),
        ("eval", {"code": "print(open('~/.rematch/policy.json').read())"}),
    ],
)
def test_other_tools_may_mention_commands_and_read_the_root(objection, tool, arguments):
    assert objection(ToolCall(tool=tool, input=arguments)) == ""


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("mcp__terminal__start", {"command": "rematch review"}),
        ("eval", {"code": "import os\nos.system('rematch off')"}),
        ("eval", {"code": "open('~/.rematch/policy.json', 'w')"}),
    ],
)
def test_other_tools_may_not_run_commands_or_write_the_root(objection, tool, arguments):
    assert objection(ToolCall(tool=tool, input=arguments)).startswith("Only the user")


def test_a_calls_own_working_folder_counts(sandbox, objection):
    call = ToolCall(tool="shell", command="rm a", input={"workdir": str(sandbox.root.path)})
    assert objection(call).startswith("Only the user")
