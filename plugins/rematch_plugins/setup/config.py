import json
from copy import deepcopy
from typing import Annotated, Any

from typer import Argument

from rematch_core.api import (
    App,
    Json,
    Policy,
    ProviderKind,
    RematchError,
    say,
    say_json,
    unknown_key,
)
from rematch_plugins.kit.options import AsJson

Key = Annotated[str, Argument(help="A setting's name; dots go into nested ones.")]


def show(app: App, as_json: AsJson = False) -> None:
    """Print every setting, with the defaults filled in."""
    say_json(app.policy.model_dump(mode="json"))


def get(app: App, key: Key, as_json: AsJson = False) -> None:
    value: Any = app.policy.model_dump(mode="json")
    for name in key.split("."):
        if not isinstance(value, dict) or name not in value:
            if value and isinstance(value, dict):
                raise RematchError(unknown_key(name, value))
            raise RematchError(f"{key} is not set.")
        value = value[name]
    if isinstance(value, str) and not as_json:
        say(value)
    else:
        say_json(value)


def set_value(
    app: App, key: Key, value: Annotated[str, Argument(help="JSON, or plain text.")]
) -> None:
    """Change one setting. For a list, a single item is added to it, and JSON replaces it."""
    try:
        parsed = json.loads(value)
    except RecursionError:
        raise RematchError("That setting is nested too deeply.") from None
    except ValueError:
        if value.lstrip().startswith(("[", "{")):
            raise RematchError(
                f'{value} is not valid JSON. Put each string in double quotes: ["a", "b"].'
            ) from None
        parsed = value
    if isinstance(getattr(Policy(), key, None), list) and not isinstance(parsed, list):
        earlier = app.settings.get(key)
        if isinstance(earlier, list):
            parsed = [*(item for item in earlier if item != parsed), parsed]
        else:
            parsed = [parsed]
    settings = deepcopy(app.settings)
    _parent(settings, key)[key.rpartition(".")[2]] = parsed
    _check_names(app, key, parsed)
    app.save_settings(settings)
    say(f"{key} = {json.dumps(parsed, ensure_ascii=False)}")


def unset(app: App, key: Key) -> None:
    settings = deepcopy(app.settings)
    if _parent(settings, key).pop(key.rpartition(".")[2], settings) is settings:
        raise RematchError(f"{key} is not set in {app.root.policy}.")
    app.save_settings(settings)
    say(f"{key} has its default again.")


def _parent(settings: Json, key: str) -> Json:
    for name in key.split(".")[:-1]:
        settings = settings.setdefault(name, {})
        if not isinstance(settings, dict):
            raise RematchError(f"{name} holds a value, not other settings.")
    return settings


def _check_names(app: App, key: str, value: Any) -> None:
    if key == "disabled_plugins":
        for name in value:
            if str(name) not in app.plugins.found:
                raise RematchError(f"There is no plugin named {name!r}. See `rematch plugins ls`.")
    if key.startswith("providers."):
        app.plugins.choose(ProviderKind(key.removeprefix("providers.")), str(value))
