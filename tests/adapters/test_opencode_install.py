import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.testing.conformance import tree
from rematch_harness_kit.jsonc import as_json
from rematch_opencode.dialogs import paginate
from rematch_opencode.jsonc import add_plugin, remove_plugin
from support.places import posix_only

COMMENTED = (
    '{\n  // my "plugin": [] note\n  "theme": "a//b", /* , */\n  "plugin": [\n'
    '    "theirs", // keep\n  ],\n}\n'
)
FILES = [
    "",
    "{}",
    "// nothing yet",
    COMMENTED,
    "\ufeff" + COMMENTED.replace("\n", "\r\n"),
    '{"keybinds": {"plugin": ["x"]}, "theme": "plugin"}',
    '{"plugin": [["theirs", {"on": true}]]}',
    '{"plugin": []}',
]


@pytest.fixture
def folder(sandbox):
    (path := sandbox.home / ".config" / "opencode").mkdir(parents=True)
    return path


def parsed(text):
    return json.loads(as_json(text).strip() or "{}")


def ours(sandbox):
    return (sandbox.root.harness("opencode") / "tui.js").as_uri()


@pytest.mark.parametrize("text", FILES)
def test_install_adds_one_plugin_once_and_uninstall_restores_every_byte(sandbox, folder, text):
    (file := folder / "tui.json").write_bytes(text.encode())
    (folder / "plugins").mkdir()
    (folder / "plugins" / "theirs.js").write_text("export {}")
    before = tree([folder])
    settings = parsed(text)
    sandbox.run("install", "opencode")
    installed = tree([folder])
    assert parsed(file.read_text()) == settings | {
        "plugin": [ours(sandbox), *settings.get("plugin", ())]
    }
    sandbox.run("install", "opencode")
    assert tree([folder]) == installed
    sandbox.run("uninstall", "opencode")
    assert tree([folder]) == before


@pytest.mark.parametrize("text", [COMMENTED, '{\n  "theme": "a" // keep\n}'])
def test_what_the_user_changed_since_survives_uninstall(sandbox, folder, text):
    (file := folder / "tui.jsonc").write_text(text)
    sandbox.run("install", "opencode")
    file.write_text(file.read_text().replace("// keep", "// changed"))
    sandbox.run("uninstall", "opencode")
    assert (file.read_text(), list(folder.iterdir())) == (
        text.replace("// keep", "// changed"),
        [file],
    )


@posix_only
def test_a_linked_file_in_a_moved_folder_stays_linked_and_keeps_its_mode(sandbox):
    base = sandbox.folder / "my config"
    real = sandbox.folder / "dot files" / "tui.json"
    for path in (base / "opencode", real.parent):
        path.mkdir(parents=True)
    real.write_text(COMMENTED)
    real.chmod(0o640)
    (base / "opencode" / "tui.json").symlink_to(real)
    before = tree([base, real.parent])
    sandbox.env["XDG_CONFIG_HOME"] = str(base)
    assert str(base) in sandbox.run("install", "opencode").stdout.replace("\n", "")
    assert ours(sandbox) in real.read_text()
    assert not (sandbox.home / ".config").exists()
    del sandbox.env["XDG_CONFIG_HOME"]
    sandbox.run("uninstall", "opencode")
    assert (tree([base, real.parent]), real.stat().st_mode & 0o777) == (before, 0o640)


def test_a_first_install_leaves_no_folder_behind(sandbox):
    sandbox.run("install", "opencode")
    sandbox.run("uninstall", "opencode")
    assert not (sandbox.home / ".config").exists()


def test_a_read_only_file_is_left_for_the_user_to_change(sandbox, folder):
    (file := folder / "tui.json").write_text("{}")
    file.chmod(0o444)
    assert "is read-only" in sandbox.run("install", "opencode").stdout
    assert (file.read_text(), (folder / "plugins" / "rematch.js").is_file()) == ("{}", True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'// a\n{"theme": }', "line 2, column 11"),
        (b'{"plugin": "x"}', "must be a list"),
        (b'{"\xe9": 1}', "UTF-8"),
    ],
)
def test_settings_that_do_not_parse_stop_the_install_before_any_change(
    sandbox, folder, content, cause
):
    (folder / "tui.json").write_bytes(content)
    before = tree([folder])
    error = " ".join(sandbox.run("install", "opencode", status=1).stderr.split())
    assert "tui.json" in error
    assert cause in error
    assert (tree([folder]), sandbox.root.harness("opencode").exists()) == (before, False)


def test_a_plugin_of_the_same_name_is_not_replaced(sandbox, folder):
    (folder / "plugins").mkdir()
    (folder / "plugins" / "rematch.js").write_text("mine")
    before = tree([folder])
    assert "was not made by this rematch" in sandbox.run("install", "opencode", status=1).stderr
    assert tree([folder]) == before


TEXT = st.text('/*",[]{}\\ a', max_size=6)
SETTINGS = st.fixed_dictionaries(
    {}, optional={"theme": TEXT, "plugin": st.lists(TEXT), "x": st.just({"plugin": []})}
)


@given(SETTINGS, st.sampled_from(["\n", ' // ], "\n', "/* { */\n"]))
def test_adding_and_removing_a_plugin_changes_nothing_else(settings, line_end):
    text = json.dumps(settings, indent=1).replace("\n", line_end)
    added = add_plugin(text, "ours")
    assert parsed(added) == settings | {"plugin": ["ours", *settings.get("plugin", ())]}
    assert remove_plugin(added, "ours") == text


@given(st.lists(TEXT, max_size=3), st.lists(TEXT, max_size=3))
def test_a_plugin_is_removed_wherever_the_user_moved_it(before, after):
    text = json.dumps({"plugin": [*before, "ours", *after]}, indent=1).replace("\n", " // ,\n")
    assert parsed(remove_plugin(text, "ours")) == {"plugin": before + after}


@given(st.text("ab 字\n"), st.integers(2, 9), st.integers(1, 4))
def test_a_dialogs_pages_fit_and_lose_nothing(text, columns, rows):
    pages = [page.split("\n") for page in paginate(text, columns, rows)]
    lines = [line for page in pages for line in page]
    assert "".join(lines) == text.replace("\n", "")
    assert max(map(len, pages)) <= rows
    assert max(len(line) + line.count("字") for line in lines) <= columns
