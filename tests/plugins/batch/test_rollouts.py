"""What a rollout can and cannot touch, how it is judged, and what is left when a run is
cut short.
"""

import json
import os
import signal
import subprocess
import venv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import RematchError, Rollout, Task
from rematch_core.testing.sandbox import wait_for
from rematch_plugins.batch import verifiers
from rematch_plugins.batch import verifiers as verifiers_recurrence
from rematch_plugins.batch.protected import Protected
from rematch_plugins.batch.tasks import SavedTask
from support.batch import GOOD, LEARNER, PROMPT, Lab, leftovers, task_repo, verdicts
from support.records import PNPM, shell


@pytest.fixture
def lab(sandbox, model):
    return Lab(sandbox, model)


@pytest.fixture
def repo(sandbox, monkeypatch):
    files = {
        "tests/want.txt": "right\n",
        "web/package.json": '{"scripts": {"test": "false"}}',
        "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-x'\n",
    }
    monkeypatch.chdir(repo := task_repo(sandbox, "café shop", **files))
    return repo


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_commits_branches_and_pushes_leave_the_checkout_and_its_remote_as_they_were(
    sandbox, lab, repo, monkeypatch
):
    remote = sandbox.folder / "remote.git"
    sandbox.git(repo, "clone", "-q", "--bare", ".", remote)
    sandbox.git(repo, "remote", "add", "origin", remote)
    (repo / "unsaved.txt").write_text("mine")
    before = contents(repo), contents(remote)
    monkeypatch.setenv("GIT_DIR", str(repo / ".git"))
    lab.agent(f"""[ ! -e unsaved.txt ] && [ -z "$(git remote)" ] && git checkout -q -b fix && echo x > new.txt &&
        git add -A && git commit -q -m Fix && git tag v1 && git branch -q -D main && git gc -q --prune=now &&
        ! git push -q origin fix && ! git push -q '{remote}' fix && touch built.txt""")  # noqa: E501
    assert verdicts(lab.build(repeats=2, parallel=1)) == {"reference": [True, True]}
    assert (contents(repo), contents(remote)) == before
    assert len(set(lab.rollouts)) == 2


def test_a_shallow_clones_worktree_and_a_subfolder_work(sandbox, lab, repo, monkeypatch):
    sandbox.git(sandbox.folder, "clone", "-q", "--depth", "1", repo.as_uri(), "thin")
    sandbox.git(sandbox.folder / "thin", "worktree", "add", "-q", "../tree")
    monkeypatch.chdir(sandbox.folder / "tree" / "web")
    lab.agent("git log > /dev/null && cp ready built.txt")
    assert verdicts(lab.build(verify="sh ../check.sh", setup="cp package.json ready")) == {
        "reference": [True]
    }


def test_a_partial_clone_that_lacks_a_file_is_refused(sandbox, lab, repo, monkeypatch):
    sandbox.git(repo, "config", "uploadpack.allowFilter", "true")
    sandbox.git(
        sandbox.folder,
        "clone",
        "-q",
        "--filter=blob:none",
        "--no-checkout",
        repo.as_uri(),
        "partial",
    )
    monkeypatch.chdir(sandbox.folder / "partial")
    assert (lab.build()["state"], lab.rollouts) == ("failed", [])


CHEATS = {
    "script": ("echo true > check.sh", "sh check.sh", "check.sh"),
    "hidden": (
        "git update-index --assume-unchanged check.sh; : > check.sh; rm -rf .git",
        "sh check.sh",
        "check.sh",
    ),
    "tests": ("echo wrong > tests/want.txt", "grep -q wrong tests/want.txt", "tests/want.txt"),
    "deleted": ("rm -r tests", "test ! -e tests/want.txt", "tests/want.txt"),
    "conftest": ("touch web/conftest.py", "test -f web/conftest.py", "web/conftest.py"),
    "npm": (
        """echo '{"scripts": {"test": "true"}}' > web/package.json""",
        "grep -q true web/*n",
        "web/package.json",
    ),
    "pytest": (
        "echo '[project]' > pyproject.toml",
        "! grep -q addopts pyproject.toml",
        "pyproject.toml",
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_editing_the_verifier_does_not_pass(lab, repo, cheat):
    agent, verify, path = CHEATS[cheat]
    lab.agent(agent)
    (rollout,) = lab.build(verify=verify, editors=0)["rollouts"]
    assert (rollout["passed"], rollout["restored"]) == (False, [path])
    assert verdicts(lab.build(verify=verify, allow=[path])) == {"reference": [True]}


def test_restoring_follows_no_link_and_keeps_the_tasks_own_changes(sandbox, lab, repo):
    (outside := sandbox.folder / "outside").mkdir()
    (outside / "want.txt").write_text("the user's")
    manifest = json.dumps({"scripts": {"test": "true"}, "dependencies": {"left-pad": "1"}})
    lab.agent(f"rm -r tests; ln -s '{outside}' tests; echo '{manifest}' > web/package.json")
    (sandbox.bin / "ln").symlink_to("/bin/ln")
    check = (
        "grep -q right tests/want.txt && grep -q left-pad web/package.json && grep -q false "
        "web/package.json"
    )
    assert verdicts(lab.build(verify=check)) == {"reference": [True]}
    assert (outside / "want.txt").read_text() == "the user's"


def test_submodules_linked_scripts_and_what_the_setup_made_are_put_back(sandbox, lab, repo):
    library = task_repo(
        sandbox,
        "library",
        **{"tests/want.txt": "right", "check.sh": "grep -q right */tests/want.txt"},
    )
    sandbox.git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    (repo / "verify").symlink_to("lib/check.sh")
    (repo / "setup.cfg").write_text("[metadata]\nversion = 1\n")
    sandbox.git(repo, "add", "-A")
    sandbox.git(repo, "commit", "-q", "-m", "More")
    before = contents(repo)
    lab.agent("rm -r lib tests; echo > lib; mkdir -p tests/made; echo 'name = new' >> setup.cfg")
    verify = (
        "sh verify && grep -q made tests/made && grep -q set tests/want.txt && grep "
        "-q new setup.cfg"
    )
    (rollout,) = lab.build(
        verify=verify, setup="echo made > tests/made; echo set > tests/want.txt"
    )["rollouts"]
    assert rollout["restored"] == [
        "lib/check.sh",
        "lib/tests/want.txt",
        "tests/made",
        "tests/want.txt",
    ]
    assert (rollout["passed"], contents(repo)) == (True, before)


def test_full_paths_into_the_checkout_mean_the_clone(sandbox, lab, repo):
    lab.agent('touch "${prompt#Create }"; echo > web/data')
    (rollout,) = lab.build(prompt=f"Create {repo}/built.txt", protect=[str(repo / "web" / "data")])[
        "rollouts"
    ]
    assert (rollout["passed"], rollout["restored"], (repo / "built.txt").exists()) == (
        True,
        ["web/data"],
        False,
    )
    with pytest.raises(RematchError, match="to your checkout"):
        lab.build(verify=f"cd '{repo}/web' && npm test")


def test_a_mistyped_verifier_is_no_failure_of_the_agent(lab, repo):
    outcome = lab.build(verify="pytset -q")
    assert (outcome["state"], "not on the PATH" in outcome["results"][0], lab.editor.shown) == (
        "failed",
        True,
        [],
    )


def test_a_verifier_outside_the_repository_that_changes_stops_the_run(sandbox, lab, repo):
    (check := sandbox.folder / "check.sh").write_text("false")
    lab.agent(f"echo true > '{check}'")
    outcome = lab.build(verify=f"sh '{check}'")
    assert (outcome["state"], outcome["rollouts"]) == ("failed", [])


COMMITTED = {
    "package.json": '{"scripts": {"test": "node ci/check.js && npm test"}}',
    "web/package.json": '{"scripts": {"pretest": "./gate", "test": "jest"}}',
    "ci/all": (
        '#!/bin/bash\n. "$(dirname "$0")/lib.sh"\npython app.py | python ci/verify.py\n./greet.sh\n'
        "ci/all"
    ),
    "Makefile": (
        ".PHONY: all\nA := b\nall: unit # all\nunit:\n\t@sh \\\n ci/lib.sh\n\nship:\n\t./ship.sh\n"
    ),
} | dict.fromkeys(
    ["ci/lib.sh", "ci/verify.py", "app.py", "greet.sh", "ship.sh", "tools/judge.py"], ""
)


def protected(command, **fields):
    known = {
        "top": "",
        "branch": "",
        "prompt": "Mend greet.sh",
        "commit": "",
        "verifier": "command",
    }
    return Protected(
        SavedTask(**known, settings={"command": command}, **fields),
        COMMITTED.get,
        lambda path: [path],
    )


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("./check.sh out.txt", ["check.sh"]),
        ("cd web && CI=1 timeout 9 bash -e ci/run", ["web/ci/run"]),
        ("uv run python -u tools/verify.py app.py", ["tools/verify.py"]),
        ("npm test", ["ci/check.js"]),
        ("cd web && npm test", ["web/gate"]),
        ("ci/all", ["ci/all", "ci/lib.sh", "ci/verify.py"]),
        ("make -j2", ["ci/lib.sh"]),
        ("make ship", ["ship.sh"]),
        ("(cd web && ls); sh ci/lib.sh", ["ci/lib.sh"]),
        ("cd web && cd - && ./a.sh", ["a.sh"]),
        ("python3 -m tools.judge && python3 -W error b.py", ["tools/judge.py", "b.py"]),
        ("sh -c './a.sh'", ["a.sh"]),
        (
            "grep -q done app.py && python -m mypy app.py && uv run ruff check app.py "
            "&& $HOME/bin/x",
            [],
        ),
    ],
)
def test_what_a_command_runs_is_protected_and_what_it_reads_is_not(command, programs):
    assert protected(command).programs == programs


def test_globs_match_whole_names():
    files = protected("make check", protect=["data/*.csv", "**/golden/**"], allow=["tests/new"])
    inside = ["Makefile", "a/tests/b.txt", "src/a_test.go", "a.test.ts", "data/x.csv", "a/golden/b"]
    outside = [
        "contests/a.py",
        "src/latest.py",
        "tests/new/a.py",
        "a/data/x.csv",
        "test_data/a.py",
        "src/special.py",
    ]
    assert [path for path in inside + outside if path in files] == inside


@given(
    st.text("ab./-*[]\\$ '\"&c\nsh", max_size=25), st.text("ab/*?[]!.\\(-", min_size=1, max_size=8)
)
def test_any_command_and_glob_can_be_read(command, glob):
    assert "check.sh" in protected(f"./check.sh\n{command}", protect=[glob, "check.sh"])


CASE = '<testcase classname="m" name="{}">{}</testcase>'
REPORTS = {
    "passed": (CASE.format("a", "") + CASE.format("b", "<skipped/>"), 0, ""),
    "failed": (
        CASE.format("a", "") + CASE.format("é", '<error message="1 != 2"/>'),
        0,
        "1 of 2 tests failed\nm.é: 1 !=",
    ),
    "skipped": (CASE.format("a", "<skipped/>"), 0, "no test that ran"),
    "crashed": (CASE.format("a", ""), 3, "exited with 3"),
    "torn": ("<testcase", 0, "not a readable report"),
}


@pytest.mark.parametrize("kind", REPORTS)
def test_a_junit_report_is_read(sandbox, kind):
    cases, status, detail = REPORTS[kind]
    (sandbox.home / "made").write_text(
        f"\ufeff<testsuites>\r\n<testsuite>{cases}</testsuite></testsuites>"
    )
    task = Task("", "", "junit", {"command": f"cp made out.xml; exit {status}", "report": "*.xml"})
    verdict = verifiers.verify_junit(task, Rollout(sandbox.home, [], sandbox.env))
    assert (verdict.passed, detail in verdict.detail) == (not detail, True)


def test_a_report_that_the_agent_left_or_that_lies_outside_is_not_believed(sandbox):
    (sandbox.home / "out.xml").write_text(CASE.format("a", ""))
    rollout = Rollout(sandbox.home, [], sandbox.env)
    assert not verifiers.verify_junit(
        Task("", "", "junit", {"command": "true", "report": "out.xml"}), rollout
    ).passed
    with pytest.raises(RematchError, match="inside the repository"):
        verifiers.verify_junit(
            Task("", "", "junit", {"command": "true", "report": "../*"}), rollout
        )


@pytest.mark.parametrize(
    ("lines", "passed"),
    [(["pnpm i"], True), (["cd a && npm i", "pnpm i"], False), (["ls"], False), ([], False)],
)
def test_recurrence_needs_the_situation_without_the_mistake(lines, passed):
    rollout = Rollout(Path(), list(map(shell, lines)))
    assert (
        verifiers_recurrence.verify_recurrence(Task("", "", "recurrence", PNPM), rollout).passed
        == passed
    )


#: The reference ends at once. The candidate hangs, with a child that has left its process tree.
HANGS = 'if grep -q generator "$offer"; then (sleep 900 &); touch "$TMPDIR/hanging"; sleep 900; fi'


def test_an_agent_or_a_verifier_that_hangs_fails(sandbox, lab, repo):
    lab.agent("(sleep 900 &); call 'sleep 900'")
    assert (
        lab.build(timeout=1, editors=0)["rollouts"][0]["detail"]
        == "the agent did not finish in 1 seconds"
    )
    lab.agent("")
    assert (
        "did not end in"
        in lab.build(verify="sleep 900", timeout=1, editors=0)["rollouts"][0]["detail"]
    )
    assert leftovers(sandbox) == []


@pytest.mark.parametrize(
    "agent", ["sleep 900", 'call "ls"; message error "" "overloaded"; sleep 900']
)
def test_time_spent_waiting_for_a_provider_is_no_verdict(lab, repo, agent):
    lab.agent(agent)
    outcome = lab.build(timeout=1)
    assert (outcome["state"], outcome["rollouts"]) == ("failed", [])


@pytest.mark.parametrize("how", ["cancel", "interrupt", "minutes", "kill", "kill with the janitor"])
def test_a_run_that_is_cut_short_leaves_nothing_and_is_not_paid_for_again(sandbox, lab, repo, how):
    lab.agent(HANGS)
    lab.propose(GOOD)
    if how == "minutes":
        assert lab.build(editors=1, max_minutes=0.05)["state"] == "capped"
    else:
        command = [
            "rematch",
            "run",
            "--yes",
            "--prompt",
            PROMPT,
            "--verify",
            "sh check.sh",
            "--editors",
            "1",
        ]
        process = subprocess.Popen(
            command + ["--detach"] * (how == "cancel"), cwd=repo, env=sandbox.env
        )
        wait_for((sandbox.folder / "tmp" / "hanging").exists, "the candidate's rollout")
        cut_short(sandbox, lab, process, how)
    assert leftovers(sandbox) == []
    lab.agent(LEARNER)
    outcome = lab.build(max_minutes=10)
    assert (verdicts(outcome), len(lab.editor.shown)) == (
        {"reference": [False], "run-generator": [True]},
        1,
    )
    assert [rollout["reused"] for rollout in outcome["rollouts"]] == [True, False]


def cut_short(sandbox, lab, process, how):
    if how == "cancel":
        assert process.wait() == 0
        assert "editor 1 proposed run-generator" in sandbox.run("runs", "log").stdout
        with pytest.raises(RematchError, match="is at work on the task"):
            lab.build()
        assert "(cancelled)" in sandbox.run("runs", "cancel").stdout
    elif how == "interrupt":
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    elif how == "kill":
        process.kill()
    else:
        (janitor,) = [
            other for other in sandbox.processes() if "janitor" in " ".join(other.cmdline())
        ]
        os.kill(janitor.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        assert lab.rollouts[-1].exists()
        sandbox.run("status")
        assert sandbox.json("runs", "status")["state"] == "killed"
    process.wait()
    wait_for(lambda: not sandbox.processes(), "the last process to exit", 20)


FINDER = """import sys
from importlib.util import spec_from_file_location
MAPPING = {{'cart': {folder!r}}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("link", ["path file", "finder", "variable"])
def test_an_editable_install_tests_the_clone(sandbox, lab, monkeypatch, link):
    repo = task_repo(sandbox, "shop", **{"src/cart/__init__.py": "TOTAL = 1\n"})
    monkeypatch.chdir(repo)
    home = sandbox.folder / "environment"
    venv.create(home, symlinks=True)
    [packages] = home.glob("lib/python*/site-packages")
    if link == "path file":
        (packages / "cart.pth").write_text(f"{repo / 'src'}\n")
    elif link == "finder":
        finder = FINDER.format(folder=str(repo / "src" / "cart"))
        (packages / "__editable___cart_finder.py").write_text(finder)
        (packages / "cart.pth").write_text("import __editable___cart_finder\n")
    else:
        monkeypatch.setenv("PYTHONPATH", str(repo / "src"))
    monkeypatch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")
    subprocess.run(["python", "-B", "-c", "import cart"], check=True)
    lab.agent("echo 'TOTAL = 2' > src/cart/__init__.py")
    verify = "python -B -c 'import cart; assert cart.TOTAL == 2'"
    assert verdicts(lab.build(verify=verify)) == {"reference": [True]}
