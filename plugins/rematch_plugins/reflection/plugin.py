"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from importlib.util import find_spec

from rematch_core.api import Command, Provider, Section, Step, plugin_of
from rematch_plugins.kit.providers import BRIEFING, EDIT_APPLIER, EDIT_RULING

classifier = plugin_of(Provider("model", "classifier", f"{__package__}.classifier:classify"))

create = plugin_of(
    Command(
        "create",
        f"{__package__}.create:create",
        "Make an entry from words or a folder.",
        user_only=True,
    )
)

embedded_editor = plugin_of(Provider("embedded", "editor", f"{__package__}.embedded.editor:edit"))

if all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
    embeddings = plugin_of(
        Command("embeddings", help="Find related lessons by meaning, with a small local model."),
        Command(
            "embeddings download",
            f"{__package__}.embeddings:download",
            "Fetch the model.",
            user_only=True,
        ),
        Provider("embeddings", "similarity", f"{__package__}.embeddings:similar"),
    )
else:
    embeddings = plugin_of()

endpoint = plugin_of(
    Provider("endpoint", "runner", f"{__package__}.endpoint.runner:EndpointRunner")
)

evaluate = plugin_of(
    Command(
        "eval",
        f"{__package__}.evaluate:evaluate",
        "Score the flagger and the classifier on labelled prompts.",
    )
)

flagger = plugin_of(
    Command(
        "flag",
        f"{__package__}.flagger.command:flag",
        "Score prompts, given as JSON lines, for being corrections.",
    ),
    Provider("cues", "flagger", f"{__package__}.flagger.score:score"),
)

learn = plugin_of(
    Command(
        "learn",
        f"{__package__}.learn:learn",
        "Import history, reflect, count, and show what was learned.",
    )
)

minhash = plugin_of(
    Provider("minhash", "similarity", f"{__package__}.minhash:similar", priority=10)
)

model_editor = plugin_of(
    Provider("model", "model-editor", f"{__package__}.model_editor.editor:edit")
)

reflect = plugin_of(
    BRIEFING,
    EDIT_APPLIER,
    EDIT_RULING,
    Command(
        "reflect",
        f"{__package__}.reflect.command:reflect",
        "Look for lessons in stored sessions now.",
    ),
    Provider("reflect", "briefing", f"{__package__}.reflect.briefing:background"),
    Provider("reflect", "edit-ruling", f"{__package__}.reflect.ruling:rule_on"),
    Provider("reflect", "edit-applier", f"{__package__}.reflect.applying:apply_edit"),
    Step("flag", "reflect", f"{__package__}.reflect.flagging:flag_sessions", order=10),
    Step("reflect", "reflect", f"{__package__}.reflect.backlog:reflect_with_models", order=30),
    Step("edit", "reflect", f"{__package__}.reflect.editing:edit_sessions"),
    Section("model", "status", f"{__package__}.reflect.section:status"),
)
