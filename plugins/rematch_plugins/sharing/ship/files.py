"""An entry's files as they go into a repository: LF line ends, strict frontmatter, and
a mark to be known by.
"""

from rematch_core.api import (
    AGENT,
    FRAGMENT,
    SKILL,
    SPEC,
    Entry,
    RematchError,
    ShipOrder,
    render_document,
    shipping_mark,
)
from rematch_plugins.kit.variants import with_spec


def marked(body: str, order: ShipOrder) -> str:
    return f"{body.strip()}\n\n{shipping_mark(order.id, order.revision)}\n".lstrip()


def rendered(entry: Entry, order: ShipOrder) -> dict[str, bytes]:
    if not {SKILL, AGENT} & entry.files.keys():
        entry = with_spec(entry, ext={"ship": shipping_mark(order.id, order.revision)})
    files = {
        path: entry.text(path).encode()
        for path in (*entry.units, *entry.scripts, FRAGMENT, SPEC)
        if path in entry.files
    }
    for path in {SKILL, AGENT} & entry.files.keys():
        document = entry.document(path)
        fields = {"name": entry.name, "description": document.text_field("description")}
        files[path] = render_document(fields, marked(document.body, order)).encode()
    return files


def check_settings(order: ShipOrder, *known: str) -> None:
    if unknown := sorted(order.settings.keys() - known):
        raise RematchError(
            f"This scope has no setting {unknown[0]!r}. It has: {', '.join(known) or 'none'}."
        )
