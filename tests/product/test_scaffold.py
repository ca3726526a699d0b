import tomllib

import pytest

from rematch_core.api import RematchError
from rematch_plugins.setup.packages.scaffold import Kind, name_package, new


def test_each_kind_installs_and_passes_its_own_tests(author):
    with author.app() as app:
        for kind in Kind:
            new(app, f"my-{kind}", kind)
    said = author.run("plugins", "install", *(f"./my-{kind}" for kind in Kind)).stdout
    for kind in Kind:
        assert f"rematch-my-{kind} 0.1.0: {kind.replace('-', ' ')} my-{kind}" in said
        # The conformance suite has a test of its own.
        assert (
            " passed"
            in author.run("plugins", "test", f"my-{kind}", "--", "-k", "not conformance").stdout
        )


def test_the_adapter_passes_the_conformance_suite_on_its_stand_in_host(author):
    author.run("plugins", "new", "acme", "--kind", "harness")
    author.run("plugins", "install", "./acme")
    output = author.run("plugins", "test", "acme", "--", "-v").stdout
    assert "test_a_correction_is_learned_offered_in_one_repository_and_kept PASSED" in output


@pytest.mark.parametrize("kind", Kind)
def test_a_package_is_typed_and_asks_the_index_for_nothing_of_ours(sandbox, kind):
    files = name_package(sandbox.app(), "Rematch_2nd_try", kind).files()
    project = tomllib.loads(files["pyproject.toml"].decode())["project"]
    assert project["name"] == "rematch-2nd-try"
    assert (project["dependencies"], project["optional-dependencies"]) == (
        [],
        {"test": ["pytest>=8"]},
    )
    assert "src/rematch_2nd_try/py.typed" in files


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../out", "such as out"),
        ("Café rule", "such as cafe-rule"),
        ("", "such as no-sudo"),
        ("rematch-", "ASCII letters"),
        ("a" * 31, "up to 30"),
        ("nul", "such as nul-entry"),
        ("secret", "lint rule named secret already"),
        ("core", "rematch_core is installed already"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_written(sandbox, name, message):
    with pytest.raises(RematchError, match=message):
        new(sandbox.app(), name, Kind.LINT_RULE)
    assert list(sandbox.home.iterdir()) == []


def test_existing_work_is_never_overwritten(sandbox):
    (sandbox.home / "mine").mkdir()
    (sandbox.home / "mine" / "README.md").write_text("mine")
    with pytest.raises(RematchError, match="not an empty folder"):
        new(sandbox.app(), "mine", Kind.VERIFIER)
    assert [path.read_text() for path in (sandbox.home / "mine").iterdir()] == ["mine"]


def test_a_dry_run_lists_the_files_and_writes_none(sandbox, capsys):
    new(sandbox.app(), "mine", Kind.VERIFIER, dry_run=True)
    assert "src/rematch_mine/verifier.py" in capsys.readouterr().out
    assert list(sandbox.home.iterdir()) == []
