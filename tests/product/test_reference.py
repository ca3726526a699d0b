"""docs/extending/plugins.md names everything that a plugin can declare, and nothing
that does not exist.
"""

import builtins
import re
from dataclasses import fields
from typing import get_args

import pytest

from rematch_core import api, declarations, hookspecs, testing
from rematch_plugins.setup.packages.scaffold import Kind
from support import api_reference
from support.places import PROJECT

PAGE = (PROJECT / "docs" / "extending" / "plugins.md").read_text(encoding="utf-8")
CODE = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", PAGE, flags=re.DOTALL))
#: What each table row's first cell names.
ROWS = {
    name
    for cell in re.findall(r"^\| (.*?) \|", PAGE, re.MULTILINE)
    for name in re.findall(r"`(\w[\w-]*)", cell)
}


def methods(cls):
    return {
        name for name, value in vars(cls).items() if callable(value) and not name.startswith("_")
    }


def test_every_provider_kind_in_use_has_a_row(sandbox):
    kinds = {provider.kind for provider in sandbox.app().plugins.all(api.Provider)}
    assert "runner" in kinds
    table = PAGE.partition("### Providers")[2].partition("\n#")[0]
    assert set(re.findall(r"^\| `(.*?)` \|", table, re.MULTILINE)) == kinds


def test_every_hook_phase_record_template_and_sandbox_method_has_a_row():
    records = [cls.__name__ for cls in api.Record.__subclasses__()]
    assert {
        *hookspecs.HOOKS.values(),
        *get_args(declarations.Phase),
        *records,
        *Kind,
        *methods(testing.Sandbox),
    } - ROWS == set()


@pytest.mark.parametrize("declaration", hookspecs.HOOKS)
def test_every_declaration_is_shown_with_its_fields_in_order(declaration):
    assert (
        f"{declaration.__name__}({', '.join(field.name for field in fields(declaration))})" in CODE
    )


def test_every_contracts_method_place_and_name_in_the_test_kit_is_mentioned():
    contracts = [
        value for name in api.__all__ if getattr(value := getattr(api, name), "_is_protocol", False)
    ]
    assert api.History in contracts
    wanted = {name for contract in contracts for name in (contract.__name__, *methods(contract))}
    assert {*wanted, *get_args(declarations.Place), *testing.__all__} - set(CODE) == set()


def test_every_class_and_helper_that_the_page_names_exists():
    classes = {name for code in CODE for name in re.findall(r"\b[A-Z][a-z]\w+", code)}
    helpers = re.findall(r"`(\w+)`", PAGE.partition("## Helpers")[2].partition("\n#")[0])
    assert {*classes, *helpers} - {
        *api.__all__,
        *testing.__all__,
        *dir(builtins),
        "Iterable",
    } == set()


def test_every_public_name_has_a_description():
    assert api_reference.undescribed() == []


def test_every_public_name_is_in_the_api_reference():
    """If not, run `python tests/support/api_reference.py`."""
    page = api_reference.PAGE.read_text("utf-8")
    listed = set(re.findall(r"^### `(\w+)`$", page, re.MULTILINE))
    public = {item.name for section in api_reference.sections().values() for item in section}
    assert {*api.__all__, "JsonlHistory", "find_session"} <= public
    assert listed == public
