"""Loading plugins, from entry points that exist only in this process."""

import sys
from importlib.metadata import EntryPoint, EntryPoints, distribution
from types import ModuleType
from typing import get_args

import pytest

from rematch_core import api, plugins
from rematch_core.api import Command, Provider, ProviderKind, RematchError, hookimpl, plugin_of
from rematch_core.declarations import CoreKind


@pytest.fixture
def load(monkeypatch):
    def load(disabled=(), **added):
        module = ModuleType("added")
        vars(module).update(added)
        monkeypatch.setitem(sys.modules, "added", module)
        points = [EntryPoint(name, f"added:{name}", "rematch") for name in added]
        points += distribution("rematch-core").entry_points
        monkeypatch.setattr(plugins, "entry_points", lambda: EntryPoints(points))
        warnings = []
        return plugins.Plugins(disabled, warnings.append), warnings

    return load


def with_command(name, target, **options):
    class Plugin:
        @hookimpl(**options)
        def rematch_commands(self):
            yield Command(name, target)

    return Plugin()


def test_every_kind_of_the_core_has_a_typed_constant():
    values = [getattr(api, name) for name in api.__all__]
    typed = {value.name for value in values if isinstance(value, ProviderKind)}
    assert typed == set(get_args(CoreKind))


def test_a_misspelt_kind_is_refused_by_name_and_the_rest_of_its_plugin_stays(load):
    loaded, (warning,) = load(mine=plugin_of(Provider("x", "flager", "a:b"), Command("hi", "a:b")))
    assert "'flager'" in warning
    assert "plugin mine" in warning
    assert loaded.found["mine"].provides == [Command("hi", "a:b")]


def test_asking_for_a_misspelt_kind_names_it(load):
    loaded, _ = load()
    with pytest.raises(RematchError, match="declares the provider kind 'flager'"):
        loaded.choose("flager")


def test_one_plugin_provides_a_kind_that_a_later_one_declares(load):
    kind = ProviderKind("greeter")
    loaded, warnings = load(a=plugin_of(Provider("x", "greeter", "sys:exit")), z=plugin_of(kind))
    assert warnings == []
    assert kind.load(loaded.choose(kind)) is sys.exit


@pytest.mark.parametrize(
    ("built_in", "kind"), [("minhash", "similarity"), ("forge", "skill-importer"), ("lake", "lake")]
)
def test_a_disabled_built_in_provider_can_be_replaced(load, built_in, kind):
    loaded, warnings = load([built_in], mine=plugin_of(Provider("mine", kind, "a:b", 1)))
    assert warnings == []
    assert loaded.choose(kind).name == "mine"


@pytest.mark.parametrize("option", ["wrapper", "hookwrapper"])
def test_a_wrapper_is_refused_as_a_wrapper(load, option):
    _, (warning,) = load(mine=with_command("hi", "a:b", **{option: True}))
    assert "rematch_commands is a pluggy wrapper" in warning


@pytest.mark.parametrize(("first", "last"), [({}, {"tryfirst": True}), ({"trylast": True}, {})])
def test_pluggys_order_settles_a_clash(load, first, last):
    loaded, _ = load(a=with_command("hi", "a:a", **first), z=with_command("hi", "z:z", **last))
    assert loaded.get(Command, "hi").target == "z:z"


def test_tryfirst_does_not_displace_a_built_in(load):
    loaded, (warning,) = load(mine=with_command("status", "a:b", tryfirst=True))
    assert loaded.get(Command, "status").target != "a:b"
    assert "status's is used" in warning
