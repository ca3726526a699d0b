"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from importlib.util import find_spec

from rematch_core.api import Command, Provider, Section, Step, plugin_of

classifier = plugin_of(Provider("model", "classifier", f"{__package__}.classifier:classify"))

create = plugin_of(
    Command(
        "create",
        f"{__package__}.create:create",
        "Make a rule from your words, or from a folder.",
        user_only=True,
        topic="Everyday",
        order=120,
        guesses=("remember", "add", "new"),
    )
)

embedded_editor = plugin_of(Provider("embedded", "editor", f"{__package__}.embedded.editor:edit"))

if all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
    embeddings = plugin_of(
        Command(
            "embeddings",
            help="Find related lessons by meaning, with a small local model.",
            topic="Extend",
            order=605,
        ),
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
        topic="Extend",
        order=615,
    )
)

flagger = plugin_of(
    Command(
        "flag",
        f"{__package__}.flagger.command:flag",
        "Score prompts, given as JSON lines, for being corrections.",
        topic="Extend",
        order=610,
    ),
    Provider("cues", "flagger", f"{__package__}.flagger.score:score"),
)

learn = plugin_of(
    Command(
        "learn",
        f"{__package__}.learn:learn",
        "Find what you keep repeating, and make rules of it.",
        topic="Learn from history",
        order=205,
    )
)

minhash = plugin_of(
    Provider("minhash", "similarity", f"{__package__}.minhash:similar", priority=10)
)

model_editor = plugin_of(Provider("model", "model-editor", f"{__package__}.model_editor:edit"))

notices = plugin_of(
    Step("requests", "reflect", f"{__package__}.notices.requests:answer_requests", order=25),
    Step("notices", "reflect", f"{__package__}.notices.corrections:answer_corrections", order=90),
    Section("notices", "digest", f"{__package__}.notices.store:digest", order=5),
)

reflect = plugin_of(
    Command(
        "reflect",
        f"{__package__}.reflect.command:reflect",
        "Look for lessons in stored sessions now.",
        topic="Learn from history",
        order=220,
    ),
    Command(
        "lessons",
        f"{__package__}.lessons.command:lessons",
        "List what you keep telling your agent.",
        topic="Everyday",
        order=110,
    ),
    Step("hear", "reflect", f"{__package__}.reflect.hear:hear_sessions", order=10),
    Step("remember", "reflect", f"{__package__}.reflect.rules:store_remembered", order=20),
    Step("reflect", "reflect", f"{__package__}.reflect.backlog:reflect_with_models", order=30),
    Step("edit", "reflect", f"{__package__}.reflect.rules:edit_sessions"),
    Step("recurring-words", "reflect", f"{__package__}.reflect.repeats:find_repeats", order=60),
    Step("file", "reflect", f"{__package__}.reflect.evidence:file_what_is_left", order=70),
    Step("gists", "forget", f"{__package__}.lessons.store:forget_gists"),
    Section("model", "status", f"{__package__}.reflect.status:status"),
)
