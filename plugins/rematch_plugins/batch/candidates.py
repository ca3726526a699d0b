"""What editors have proposed for a task, in this round and in earlier ones."""

from rematch_core.api import App, Proposal, redact
from rematch_plugins.batch.tasks import SavedTask

_REFUSED = "refused: "


class Candidates:
    def __init__(self, app: App, task: SavedTask) -> None:
        self._store = app.store
        self._task = task

    @property
    def answered(self) -> int:
        """The editors that have answered in this round, with a candidate or without."""
        return int(
            self._store.value(
                "SELECT count(*) FROM batch_candidates WHERE task = ? AND open", self._task.id
            )
        )

    @property
    def contenders(self) -> list[Proposal]:
        return [proposal for proposal, _ in self._select("open AND outcome = ''")]

    @property
    def rejected(self) -> list[tuple[Proposal, str]]:
        """Oldest first, each with what became of it."""
        return self._select("outcome != ''")

    @property
    def tried(self) -> list[Proposal]:
        """Those that have lost, or are about to be run.

        One that was only refused may come back mended.
        """
        return [
            proposal
            for proposal, _ in self._select(
                f"outcome NOT LIKE '{_REFUSED}%' AND (open OR outcome != '')"
            )
        ]

    def add(self, proposal: Proposal | None, refusal: str) -> None:
        # Lint may have refused it for holding a secret.
        if proposal and refusal:
            gist = {
                "name": proposal.name,
                "description": redact(proposal.description)[:1024],
                "when": {},
            }
            proposal = Proposal.model_validate(gist)
            refusal = _REFUSED + refusal
        task = self._task
        text = proposal and proposal.model_dump_json()
        self._store.put(
            "batch_candidates",
            task=task.id,
            session=task.session,
            open=1,
            proposal=text,
            outcome=refusal,
        )

    def reject(self, proposal: Proposal, outcome: str) -> None:
        query = "UPDATE batch_candidates SET outcome = ? WHERE task = ? AND open AND proposal = ?"
        self._store.execute(query, outcome, self._task.id, proposal.model_dump_json())

    def _select(self, where: str) -> list[tuple[Proposal, str]]:
        query = (
            "SELECT proposal, outcome FROM batch_candidates WHERE task = ? AND proposal NOT NULL "
            f"AND {where}"
        )
        rows = self._store.execute(f"{query} ORDER BY rowid", self._task.id)
        return [(Proposal.model_validate_json(text), outcome) for text, outcome in rows]
