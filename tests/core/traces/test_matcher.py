import pytest

from rematch_core.api import BadPattern, Matcher, ToolCall
from rematch_core.traces.matcher import repository_has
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
