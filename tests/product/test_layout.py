"""The tree keeps the shape that docs/extending/architecture.md describes."""

import ast
import re
from pathlib import Path

import pytest

import rematch_core
from rematch_core.services.costs import LEDGER
from support.places import PROJECT

CORE = Path(rematch_core.__file__).parent
FEATURES = PROJECT / "plugins" / "rematch_plugins"
PLUGIN_FILES = [*FEATURES.rglob("*.py"), *(PROJECT / "harness_plugins").rglob("*.py")]
#: These query the lake's index, a database of its own whose tables have some of the same names.
LAKE_INDEX = {FEATURES / "sharing" / "lake" / name for name in ("index.py", "query.py")}
_TABLE = re.compile(r"\b(?:FROM|JOIN|INTO|UPDATE|TABLE|ON)\s+\"?(\w+)")
_JOURNAL_CALL = re.compile(r"journal\.(append|join|rebuild|select)$")


def trespasses(source, core_tables):
    """The core's tables that `source` names, and its calls that only the core may make."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found |= core_tables.intersection(_TABLE.findall(node.value))
        elif isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            found.update(_JOURNAL_CALL.findall(called))
            if called.endswith("store.put"):
                found |= core_tables & {getattr(node.args[0], "value", None)}
    return found


@pytest.fixture
def core_tables(sandbox):
    with sandbox.app() as app:
        app.store.ensure(LEDGER)
        rows = app.store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name for (name,) in rows}


@pytest.mark.parametrize(
    "line",
    [
        'query = "SELECT 1 FROM mine JOIN sessions USING (session)"',
        'app.store.put("votes", entry=1)',
        "self._app.journal.append(entry)",
    ],
)
def test_a_trespass_is_seen(core_tables, line):
    assert trespasses(line, core_tables)


def test_no_plugin_names_a_core_table_or_writes_the_journal(core_tables):
    found = {}
    for path in PLUGIN_FILES:
        source = path.read_text("utf-8")
        tables = core_tables
        if path in LAKE_INDEX:
            assert ".store" not in source
            tables = set()
        if names := trespasses(source, tables):
            found[path.as_posix().partition("rematch_plugins/")[2] or path] = names
    assert found == {}


def test_the_features_are_a_few_subjects():
    assert len(list(FEATURES.glob("*/__init__.py"))) <= 14


def test_the_core_has_few_modules_at_its_top():
    assert len(list(CORE.glob("*.py"))) <= 16


def test_the_feature_kit_is_small():
    files = (FEATURES / "kit").rglob("*.py")
    assert sum(len(path.read_bytes().splitlines()) for path in files) < 900


def test_every_path_on_the_architecture_page_exists():
    page = (PROJECT / "docs" / "extending" / "architecture.md").read_text("utf-8")
    page = page.partition("## Processes")[0]
    paths = re.findall(r"`([\w/]+(?:\.pyi?|/))`", page)
    assert len(paths) > 30
    tops = (PROJECT, CORE, FEATURES)
    assert [path for path in paths if not any((top / path).exists() for top in tops)] == []
