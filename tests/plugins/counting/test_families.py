import re

from rematch_plugins.counting.model_family import family, family_pattern
from support.kept_entries import TRIGGER, offered, use
from support.records import PNPM


def test_a_familys_pattern_finds_its_models_and_no_others():
    models = {
        "claude-opus": [
            "claude-opus-5-6",
            "anthropic/claude-3-opus-20240229",
            "us.anthropic.claude-opus-4-v1:0",
        ],
        "claude-haiku": ["claude-haiku-4-5"],
        "gpt": ["gpt-5.5", "openai/o3-mini"],
        "qwen": ["Qwen/Qwen3-Coder", "qwen2.5:7b"],
        "olmo": ["olmo-2"],
    }
    for name, members in models.items():
        assert {family(model) for model in members} == {name}
        assert [
            m for ms in models.values() for m in ms if re.search(family_pattern(name), m)
        ] == members


def test_an_entry_that_is_clean_on_one_family_and_recurs_on_another_is_split(sandbox, shop):
    entry = sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)["id"]
    use(sandbox, shop, entry, times=3)
    states = use(sandbox, shop, entry, "npm i", "gpt-5.5", times=2)
    assert (states["use-pnpm"].status, states["use-pnpm-gpt"].status) == (
        "provisional",
        "provisional",
    )
    for model, name in (
        ("gpt-6", "use-pnpm-gpt"),
        ("claude-opus-5-6", "use-pnpm"),
        ("qwen3", "use-pnpm"),
    ):
        assert offered(sandbox, shop, model) == [name]
    assert use(sandbox, shop, entry)["use-pnpm"].status == "kept"
    states = use(sandbox, shop, states["use-pnpm-gpt"].id, "npm i", "gpt-5.5")
    assert states["enforce-use-pnpm-gpt"].pending == ["hook"]
