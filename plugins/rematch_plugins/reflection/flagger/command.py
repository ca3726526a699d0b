import json
import sys

from rematch_core.api import FLAG_THRESHOLD, FLAGGER, App, RematchError, parse_object


def flag(app: App) -> None:
    """Read JSON lines {"prev", "text"} from standard input, and write {"flagged",
    "score"} for each.
    """
    score = app.provide(FLAGGER)
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.strip():
            continue
        row = parse_object(line, f"Line {number}")
        text = row.get("text")
        prev = row.get("prev") or ""
        if not isinstance(text, str) or not isinstance(prev, str):
            raise RematchError(
                f'Line {number} needs a "text" string, and may have a "prev" string.'
            )
        value = score(
            text, prev, interrupted=bool(row.get("interrupted")), rejected=bool(row.get("rejected"))
        )
        print(
            json.dumps({"flagged": value >= FLAG_THRESHOLD, "score": round(value, 4)}), flush=True
        )
