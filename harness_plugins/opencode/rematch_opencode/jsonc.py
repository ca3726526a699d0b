"""OpenCode's configuration files: JSON with comments and trailing commas."""

import json
import re

from rematch_core.api import Json, RematchError, parse_object
from rematch_harness_kit.jsonc import COMMENT, STRING, as_json, without_comments
from rematch_harness_kit.user_config import UserConfig

_TOKEN = re.compile(rf"{STRING}|[][{{}}]")
_LIST_OPENING = re.compile(r"\s*:\s*\[")
_KEY = "plugin"


def _list_start(text: str) -> int:
    """The position just inside the top-level list of plugins; 0 if there is none."""
    plain = as_json(text)
    depth = 0
    start = 0
    for token in _TOKEN.finditer(plain):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if (
            depth == 1
            and token[0] == f'"{_KEY}"'
            and (opening := _LIST_OPENING.match(plain, token.end()))
        ):
            start = opening.end()
    return start


def _member(plugin: str) -> str:
    return f'\n  "{_KEY}": [{json.dumps(plugin)}]'


def add_plugin(text: str, plugin: str) -> str:
    text = text if as_json(text).strip() else f"{text}\n{{\n}}\n".lstrip("\n")
    plain = as_json(text)
    start = _list_start(text)
    if start:
        item = json.dumps(plugin)
    else:
        item = _member(plugin)
        start = plain.index("{") + 1
    return text[:start] + item + ("" if plain[start:].lstrip()[0] in "]}" else ",") + text[start:]


def remove_plugin(text: str, plugin: str) -> str:
    bare = without_comments(text)
    opening = _list_start(text)
    for token in _TOKEN.finditer(bare, opening):
        if token[0].startswith('"') and json.loads(token[0], strict=False) == plugin:
            start, end = token.span()
            if bare.endswith(_member(plugin), 0, end + 1):
                start = end + 1 - len(_member(plugin))
                end = end + 1
            # The comma after it goes too or, if it was last, the one before it.
            if bare[end:].lstrip().startswith(","):
                comma = bare.index(",", end)
                return text[:start] + text[end:comma] + text[comma + 1 :]
            before = bare[:start].rstrip()
            return text[: len(before.removesuffix(","))] + text[len(before) : start] + text[end:]
    return text


class PluginList(UserConfig):
    """A file of which only `plugins` is changed.

    Everything else, comments included, keeps its bytes.
    """

    _text: str

    @property
    def plugins(self) -> list[object]:
        return list(self.data.get(_KEY, ()))

    def list_plugin(self, plugin: str, *, wanted: bool) -> None:
        if (plugin in self.plugins) != wanted:
            self._text = (add_plugin if wanted else remove_plugin)(self._text, plugin)
            self.data = self._parse(self._text.encode())

    def _decode(self, content: bytes) -> str:
        try:
            return content.decode()
        except UnicodeDecodeError as error:
            raise RematchError(
                f"{self.path} is not UTF-8 (byte {error.start}). Save it as UTF-8."
            ) from None

    def _parse(self, content: bytes) -> Json:
        plain = as_json(self._decode(content))
        data = parse_object(plain.encode(), self.path) if plain.strip() else {}
        if not isinstance(data.get(_KEY, []), list):
            raise RematchError(f'"{_KEY}" in {self.path} must be a list.')
        return data

    def _load(self, content: bytes) -> Json:
        self._text = self._decode(content)
        return self._parse(content)

    def _dump(self) -> str:
        return self._text

    def _same(self, content: bytes, backup: bytes) -> bool:
        one, other = (
            list(filter(None, COMMENT.findall(self._decode(data)))) for data in (content, backup)
        )
        return super()._same(content, backup) and one == other
