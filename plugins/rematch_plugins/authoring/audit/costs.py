"""What files and skills cost in tokens, and which skills were opened."""

from collections.abc import Iterator, Mapping, Sequence

from rematch_core.api import App, Json, Session
from rematch_plugins.authoring.audit.search import Seen
from rematch_plugins.authoring.audit.sources import Source


def tokens(text: str) -> int:
    """An estimate: four characters of ASCII, or one of any other script."""
    plain = len(text.encode("ascii", errors="ignore"))
    return (plain + 3) // 4 + len(text) - plain


def own_skill(source: Source, seen: list[Seen], sessions: Mapping[str, Session]) -> Json:
    """A trace does not record which of the user's own skills the host listed, so
    `offered` is unknown.
    """
    assert source.skill
    return {
        "name": source.skill.name,
        "path": str(source.path),
        "tokens": tokens(f"{source.skill.name}: {source.skill.description}"),
        "body_tokens": tokens(source.skill.body),
        "sessions": len(seen),
        "offered": None,
        "opened": len(
            {sessions[item.session].thread for item in seen if source.names & item.opened}
        ),
    }


def library_skills(
    app: App, branches: Sequence[str], seen: list[Seen], sessions: Mapping[str, Session]
) -> Iterator[Json]:
    for state in app.library.entries(*branches):
        if state.live and "text" in state.live.parts:
            content = app.library.content(state, state.live.revision)
            offered = [item for item in seen if state.id in item.offered]
            yield {
                "name": state.name,
                "path": str(app.library.path(state)),
                "tokens": tokens(f"{state.name}: {content.description}"),
                "body_tokens": tokens(content.document().body),
                "sessions": len(offered),
                "offered": len(offered),
                "opened": len(
                    {sessions[item.session].thread for item in offered if state.name in item.opened}
                ),
            }
