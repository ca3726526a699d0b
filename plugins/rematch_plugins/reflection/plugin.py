"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from importlib.util import find_spec

from rematch_core.api import Command, Provider, Section, Step, plugin_of

classifier = plugin_of(Provider("model", "classifier", "rematch_plugins.reflection.classifier:classify"))

create = plugin_of(
    Command(
        "create", "rematch_plugins.reflection.create:create", "Make an entry from words or a folder.", user_only=True
    )
)

embedded_editor = plugin_of(Provider("embedded", "editor", "rematch_plugins.reflection.embedded.editor:edit"))

if all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
    embeddings = plugin_of(
        Command("embeddings", help="Find related lessons by meaning, with a small local model."),
        Command(
            "embeddings download", "rematch_plugins.reflection.embeddings:download", "Fetch the model.", user_only=True
        ),
        Provider("embeddings", "similarity", "rematch_plugins.reflection.embeddings:similar"),
    )
else:
    embeddings = plugin_of()

endpoint = plugin_of(Provider("endpoint", "runner", "rematch_plugins.reflection.endpoint.runner:EndpointRunner"))

evaluate = plugin_of(
    Command(
        "eval",
        "rematch_plugins.reflection.evaluate:evaluate",
        "Score the flagger and the classifier on labelled prompts.",
    )
)

flagger = plugin_of(
    Command(
        "flag",
        "rematch_plugins.reflection.flagger.command:flag",
        "Score prompts, given as JSON lines, for being corrections.",
    ),
    Provider("cues", "flagger", "rematch_plugins.reflection.flagger.score:score"),
)

learn = plugin_of(
    Command(
        "learn", "rematch_plugins.reflection.learn:learn", "Import history, reflect, count, and show what was learned."
    )
)

minhash = plugin_of(Provider("minhash", "similarity", "rematch_plugins.reflection.minhash:similar", priority=10))

model_editor = plugin_of(Provider("model", "model-editor", "rematch_plugins.reflection.model_editor.editor:edit"))

reflect = plugin_of(
    Command(
        "reflect", "rematch_plugins.reflection.reflect.command:reflect", "Look for lessons in stored sessions now."
    ),
    Provider("reflect", "briefing", "rematch_plugins.reflection.reflect.briefing:background"),
    Provider("reflect", "edit-ruling", "rematch_plugins.reflection.reflect.ruling:rule_on"),
    Provider("reflect", "edit-applier", "rematch_plugins.reflection.reflect.applying:apply_edit"),
    Step("flag", "reflect", "rematch_plugins.reflection.reflect.flagging:flag_sessions", order=10),
    Step("reflect", "reflect", "rematch_plugins.reflection.reflect.backlog:reflect_with_models", order=30),
    Step("edit", "reflect", "rematch_plugins.reflection.reflect.editing:edit_sessions"),
    Section("model", "status", "rematch_plugins.reflection.reflect.section:status"),
)
