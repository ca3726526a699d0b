"""What a model has said of lines. It is kept so that nothing is paid for twice, and so that
`enforce` stages the very hook that `audit` showed. None of it is a session's text.
"""

import hashlib
import json

from rematch_core.api import App, Json, Schema

SCHEMA = Schema("audit", [["CREATE TABLE audit_readings (digest TEXT PRIMARY KEY, answer TEXT)"]])


class Readings:
    def __init__(self, app: App) -> None:
        app.store.ensure(SCHEMA)
        self._store = app.store

    def get(self, *question: object) -> Json | None:
        query = "SELECT answer FROM audit_readings WHERE digest = ?"
        answer = self._store.value(query, _digest(question))
        return json.loads(answer) if answer else None

    def put(self, answer: Json, *question: object) -> None:
        with self._store.transaction():
            self._store.put("audit_readings", digest=_digest(question), answer=json.dumps(answer))


def _digest(question: object) -> str:
    return hashlib.sha256(json.dumps(question, default=str).encode()).hexdigest()
