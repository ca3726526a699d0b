"""What a pass of learning came to, for `learn`, `init` and `demo` to show."""

from collections.abc import Mapping

from rematch_core.api import COUNTS, FLAGGED, App, Json, Redirect, Run, plural, say
from rematch_plugins.kit.terminal import clipped, day, describe_traces, entry_json, say_wrapped
from rematch_plugins.reflection.repeats import LONG_PROMPT, repeated, wordings

_SHOWN = 15
_QUOTE_LENGTH = 100


def gather(app: App, run: Run, before: Mapping[str, str]) -> Json:
    """`before` is each entry's status before the run."""
    redirects = [redirect for redirect in app.redirects.all() if redirect.kind != "failure"]
    texts = wordings(app, redirects)
    changed = [state for state in app.library.entries() if before.get(state.id) != state.status]
    strongest = sorted(redirects, key=lambda redirect: rank(redirect, texts[redirect.record]))
    return {
        "imported": {name: run.tally[name] for name in ("sessions", *COUNTS, "skipped")},
        "stored_sessions": app.sessions.totals()["sessions"],
        "corrections_found": len(redirects),
        "corrections": [_correction(app, redirect) for redirect in strongest[:_SHOWN]],
        "repeated": [
            _correction(app, group[0])
            | {"times": len(group), "branches": len({r.branch for r in group})}
            for group in repeated(app, redirects, texts)[:_SHOWN]
        ],
        "entries": [
            entry_json(app, s) | {"description": app.library.report(s).description} for s in changed
        ],
        "notes": run.notes,
    }


def rank(redirect: Redirect, text: str) -> tuple[bool, bool, bool, bool, float]:
    """A pasted review is full of cues, and none of them is the user's own, so long
    prompts come last.
    """
    unread = redirect.kind == FLAGGED
    return (
        not redirect.lesson,
        not redirect.durable,
        unread,
        len(text) >= LONG_PROMPT,
        -redirect.score,
    )


def _correction(app: App, redirect: Redirect) -> Json:
    quote = app.traces.quote(redirect.session, redirect.record)
    return {
        "quote": quote,
        "at": redirect.at,
        "branch": redirect.branch,
        "session": redirect.session,
    }


def show(outcome: Json, *, with_repeated: bool = True) -> None:
    if not outcome["stored_sessions"]:
        say("No sessions were found. If you have history elsewhere, name it: `rematch learn PATH`.")
        return
    imported = outcome["imported"]
    is_new = any(imported[name] for name in ("sessions", *COUNTS))
    say(f"Imported {describe_traces(imported)}." if is_new else "Nothing new to import.")
    found = outcome["corrections_found"]
    shown = outcome["corrections"]
    say(
        f"\n{plural(found, 'likely correction')} found"
        + (f"; the clearest {len(shown)}:" if found > len(shown) else ":" if found else ".")
    )
    for item in shown:
        _say_quote(f"  {day(item['at'])}  {item['branch'].rpartition('-')[0]}: ", item["quote"])
    if with_repeated:
        show_repeated(outcome)
    say("\nLearned:" if outcome["entries"] else "\nNo new entries.")
    for entry in outcome["entries"]:
        say_wrapped(
            "  ",
            f"{entry['name']} ({entry['status']}, in {entry['branch']}): {entry['description']}",
        )
    for note in outcome["notes"]:
        say()
        say_wrapped("", note)


def show_repeated(outcome: Json) -> None:
    if outcome["repeated"]:
        say("\nYou keep repeating:", "bold")
    for item in outcome["repeated"]:
        where = plural(item["branches"], "repository", "repositories")
        _say_quote(f"  You said this {item['times']} times in {where}: ", item["quote"])


def _say_quote(lead: str, quote: str) -> None:
    say(lead + clipped(quote, len(lead), _QUOTE_LENGTH))
