import pytest

from rematch_core.api import BadPattern, Matcher, ToolCall
from rematch_core.traces.matcher import MatcherIndex, command_screen, repository_has
from support.records import edit, shell

PUSH = {"command": "^git push", "unless": {"command": "--dry-run"}}


@pytest.mark.parametrize(
    ("spec", "call", "expected"),
    [
        ({"command": "^npm i"}, shell("cd web && npm i"), True),
        ({"command": "^npm i"}, shell("CI=1 sudo npm i"), True),
        ({"command": "^npm i"}, shell('echo "npm i"'), False),
        ({"command": "^npm i"}, shell("cat <<E\nnpm i\nE"), False),
        (
            {"command": "(?s)^git commit.*Co-Authored"},
            shell("git commit -F - <<E\nx\nCo-Authored-By: y\nE"),
            True,
        ),
        (
            {"command": "(?s)^git commit.*Co-Auth"},
            shell("git commit -m \"$(cat <<'E'\nx\nCo-Authored\nE\n)\""),
            True,
        ),
        (PUSH, shell("git push --dry-run"), False),
        (PUSH, shell("git push --dry-run && git push"), True),
        ({"command": ".*"}, edit("a.py"), False),
        ({"tool": "edit|write", "path": r"^src/.*\.py$"}, edit("src/a.py"), True),
        ({"tool": "edit", "path": "^src/", "content": "print"}, edit("src/a.py", "pass"), False),
        ({"tool": "write"}, ToolCall(tool="todowrite"), False),
        (
            {"path": "py$", "unless": {"path": "^tests/"}},
            ToolCall(tool="edit", paths=["tests/a.py", "a.py"]),
            True,
        ),
        ({"input": {"background": "true"}}, shell("a", input={"background": True}), True),
        ({"input": {"url": ".*"}}, shell("a"), False),
        ({"content": "é.$"}, edit("a", "\ud83d é日"), True),
    ],
)
def test_all_keys_must_hold(spec, call, expected):
    assert Matcher(spec).matches(call) == expected


@pytest.mark.parametrize("pattern", ["(", "(?=a)", r"(a)\1", "(.{100}){9}"])
def test_a_pattern_that_re2_cannot_run_quickly_is_refused(pattern):
    with pytest.raises(BadPattern):
        Matcher({"command": pattern})


def test_globs_look_in_the_repository_but_not_in_its_dependencies(sandbox):
    repo = sandbox.repo(
        "shop", "web/app/package.json", "node_modules/a/Cargo.toml", ".github/ci.yml"
    )
    globs = [
        "**/package.json",
        "web/**/*.json",
        "package.json",
        "**/Cargo.toml",
        ".github/*.yml",
        "web/**",
    ]
    assert [repository_has(repo, glob) for glob in globs] == [True, True, False, False, True, True]


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("^git push", "git -C web push"),
        ("^git push$", "sudo /usr/bin/git --no-pager -c 'a=b c' push"),
        ("^git commit -m 'x'", "git -C web commit -m 'x'"),
        ("^docker compose down", "docker --context ci compose -f a.yml down"),
        ("^kubectl delete", "kubectl -n prod delete pod a"),
        ("^terraform apply", "terraform -chdir=infra apply"),
        ("^cargo publish", "cargo +nightly publish"),
        ("^npm test", "mise exec -- npm test -- --run"),
        ("^npm install", "mise exec node@22 -- npm --prefix web install"),
        ("^eslint --fix", "npx -y eslint@9 --fix"),
        ("^alembic downgrade", "uv run alembic downgrade -1"),
        ("^pip install", "python3 -m pip install a"),
    ],
)
def test_runners_and_leading_options_are_seen_through(pattern, line):
    assert Matcher({"command": pattern}).matches(shell(line))
    assert command_screen({"command": pattern})(shell(line))


@pytest.mark.parametrize(
    ("spec", "line"),
    [
        ({"command": "^git push"}, "git -C push status"),
        ({"command": "^git push"}, "git --help push"),
        ({"command": "^git$"}, "git --no-pager"),
        ({"command": "^git log", "unless": {"command": "--no-pager"}}, "git --no-pager log"),
        ({"command": "^tsc", "unless": {"command": "^npx "}}, "npx tsc"),
        ({"command": r"^pytest(\s|$)"}, "uv run pytest -q"),
        ({"command": "^(python -m )?pytest "}, "uv run python -m pytest -q"),
        ({"command": r"^python \S+\.py"}, "poetry run python tool.py"),
    ],
)
def test_the_right_call_is_not_taken_for_the_wrong_one(spec, line):
    assert not Matcher(spec).matches(shell(line))


def test_a_broad_matcher_finds_a_program_under_an_environment_runner():
    assert Matcher({"command": "^pytest"}, broad=True).matches(shell("uv run pytest -q"))


def test_an_index_leaves_out_only_matchers_that_cannot_match():
    specs = [PUSH, {"path": "^src/"}, {"tool": "edit", "content": "x"}, {"always": True}]
    index = MatcherIndex(enumerate(specs))
    assert index.candidates(shell("git -C web push")) == {0}
    assert index.candidates(edit("src/a.py")) == {1, 2}
    assert index.candidates(shell("ls")) == set()


@pytest.mark.parametrize("redirection", ["2>/dev/null", "> log", "2>&1", "<in", '>"a;b"', "&>>log"])
def test_the_screen_passes_a_command_that_a_redirection_parts(redirection):
    spec = {"command": "^npm install"}
    call = shell(f"npm {redirection} install")
    assert Matcher(spec).matches(call)
    assert command_screen(spec)(call)


def test_the_screen_skips_another_command_that_ends_in_a_redirection():
    assert not command_screen({"command": "^npm install"})(shell("make 2>&1 | tail >log"))


def test_content_is_found_in_the_middle_of_the_longest_file_that_a_model_writes():
    filler = "start()\n" * 50_000
    call = ToolCall(tool="write", paths=["a.ts"], content=f"{filler}console.log(1)\n{filler}")
    assert Matcher({"content": r"console\.log"}).matches(call)


def test_a_tracked_file_is_found_at_any_depth(sandbox):
    repo = sandbox.repo("shop", "a/b/c/d/e/f/g/main.tf")
    sandbox.git(repo, "add", "-A")
    assert repository_has(repo, "**/*.tf")
    assert repository_has(repo, "a/**/g")
    assert not repository_has(repo, "**/*.go")
