"""Entries that differ from another in one thing."""

from rematch_core.api import SPEC, Entry, Json, parse_object, pretty_json


def with_spec(entry: Entry, *, name: str = "", when: Json | None = None, **keys: object) -> Entry:
    """`entry` with these keys set in `entry.json`, and those of `when` added to its predicate.

    All others stay.
    """
    spec: Json = parse_object(entry.files.get(SPEC, b"{}"), SPEC) | keys
    spec["when"] = (spec.get("when") or {}) | (when or {})
    return replace_spec(entry, spec, name=name)


def replace_spec(entry: Entry, spec: Json, *, name: str = "") -> Entry:
    """`entry` with `spec` as the whole of its `entry.json`."""
    return Entry(name or entry.name, {**entry.files, SPEC: pretty_json(spec).encode()})
