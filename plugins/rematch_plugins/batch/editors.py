"""Asking k editors for candidates. They only propose: lint and the rollouts decide."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rematch_core.api import (
    SHARED,
    Asker,
    Brief,
    Json,
    LintContext,
    Models,
    Proposal,
    RematchError,
    Route,
    Session,
    Strict,
    clip,
    run_lint,
)
from rematch_plugins.batch.arms import Arms, candidate_id
from rematch_plugins.batch.candidates import Candidates
from rematch_plugins.batch.rollouts import Result
from rematch_plugins.batch.task_run import TaskRun
from rematch_plugins.counting.rivals import are_near
from rematch_plugins.kit.excerpts import without_empty
from rematch_plugins.kit.prompts import read_prompt
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.terminal import day
from rematch_plugins.reflection.drafts import Draft
from rematch_plugins.reflection.reflect.brief import Background
from rematch_plugins.reflection.retry import draft_one


class Reply(Strict):
    action: Literal["candidate", "KEEP_BASE"]
    entry: Draft | None = None


VERSION = "candidate-1"
PROMPT = read_prompt(__package__, VERSION, Reply)
_FAILURES_SHOWN = 2


def editors_route(task_run: TaskRun, sample: Result) -> Route | None:
    """The runner that the policy names, else the harness, provider and model that ran the task."""
    app = task_run.app
    task = task_run.prepared.task
    harness = task.options.harness
    provider = sample.provider or task.options.provider
    model = sample.model or task.options.model
    if app.policy.model.runner:
        return Models(app).route(
            Session("", harness, cwd=task.top, provider=provider, model=model, last=time.time())
        )
    if not any(p.name == harness for p in app.plugins.providers("runner")):
        return None
    return Route(harness, provider, model)


class Editors:
    def __init__(
        self, task_run: TaskRun, arms: Arms, route: Route, reference: list[Result]
    ) -> None:
        self._task_run = task_run
        self._arms = arms
        self._app = task_run.app
        self._task = task_run.prepared.task
        self._asker = Asker(Models(self._app), route, urgent=True, insistent=True)
        self._failures = [result for result in reference if not result.passed][:_FAILURES_SHOWN]
        self._candidates = Candidates(self._app, self._task)
        self._background = self._brief(arms.checkout)
        redirect = self._app.redirects.get(self._task.record)
        #: The entry that was learned from the task's redirect. It has failed, so a rewording is
        #: welcome.
        self._failing = redirect.lesson if redirect else ""

    def propose(self) -> list[Proposal]:
        """The answers of an unfinished run stand, and only the editors that it did not
        reach are asked.
        """
        log = self._task_run.log
        candidates = self._candidates
        for number in range(candidates.answered + 1, self._task.options.editors + 1):
            proposal, findings = draft_one(self._ask, self._objections)
            candidates.add(proposal, findings[0] if findings else "")
            answer = "answered KEEP_BASE"
            if proposal:
                answer = f"proposed {proposal.name}: {proposal.description}"
            if findings:
                answer += f" It was refused: {findings[0]}"
            log.note(f"editor {number} {answer}")
        return candidates.contenders[: self._task.options.editors]

    def _ask(self, refused: Proposal | None, findings: Sequence[str]) -> Proposal | None:
        retry: Json = {}
        if refused:
            retry = {
                "refused": refused.model_dump(exclude_defaults=True),
                "findings": findings[:10],
            }
        supervisor = self._task_run.supervisor
        models = self._asker.models
        supervisor.check_tokens()
        for scale in (8, 4, 2, 1):
            data = self._data(scale) | retry
            if self._asker.fits(PROMPT, data):
                break
        before = models.spent()
        try:
            return self._asker.ask(PROMPT, data, _read)
        except RematchError as error:
            supervisor.check()
            raise RematchError(f"An editor's call failed: {error}") from error
        finally:
            supervisor.spend(max(0, models.spent() - before))

    def _brief(self, checkout: Path) -> Brief:
        asker = self._asker
        background = Background(self._app, asker.models, asker.route, self._task.branch, checkout)
        return background.brief(self._task.prompt)

    def _data(self, scale: int) -> Json:
        task = self._task
        brief = self._background
        failures = [
            {
                "verdict": clip(r.detail, 500 * scale),
                "steps": r.steps[-3 * scale :],
                "put_back": r.restored[:scale],
            }
            for r in self._failures
        ]
        entries = [
            {key: value for key, value in entry.items() if key not in ("id", "text")}
            for entry in brief.entries[: 8 * scale]
        ]
        rejected = [
            _gist(proposal) | {"outcome": why}
            for proposal, why in self._candidates.rejected[-3 * scale :]
        ]
        return without_empty(
            {
                "task": clip(task.prompt, 1000 * scale),
                "verifier": {task.verifier: task.settings},
                "failures": list(map(without_empty, failures)),
                "correction": clip(self._correction(), 300 * scale),
                "entries": entries,
                "instructions": clip(brief.instructions, 500 * scale),
                "files": brief.files[: 8 * scale],
                "rejected": rejected,
                "rivals": list(map(_gist, self._candidates.contenders)),
            }
        )

    def _correction(self) -> str:
        session = self._app.sessions.get(self._task.session) if self._task.from_redirect else None
        may_send = session and self._asker.models.may_send(session, self._asker.route)
        if not may_send:
            return ""
        return self._app.traces.quote(self._task.session, self._task.record)

    def _objections(self, proposal: Proposal | None) -> list[str]:
        if proposal is None:
            return []
        app = self._app
        task = self._task
        entry = proposal.to_entry()
        quotes = (app.traces.quote(task.session, task.record),) if task.from_redirect else ()
        context = LintContext(quotes, app.library.budget_used(task.branch))
        if findings := run_lint(app.plugins, entry, context):
            return list(map(str, findings))
        earlier = self._candidates.tried
        if any(
            signature(str(_gist(other))) == signature(str(_gist(proposal))) for other in earlier
        ):
            return ["It has been proposed before."]
        for state in app.library.entries(task.branch, SHARED):
            said = app.library.report(state).description
            # Near-identical text is the same lesson or its reverse, and neither may stand beside a
            # live entry.
            near = state.live and state.id != self._failing and are_near(said, proposal.description)
            if near or signature(said) == signature(proposal.description):
                return [f"It repeats or reverses the entry {state.name}, which is {state.status}."]
        if not self._arms.with_candidate(entry).offers(candidate_id(entry)):
            return ["It would not be offered here: check `repo_has` against `files`."]
        return []


def _read(reply: Reply) -> Proposal | None:
    if reply.action == "KEEP_BASE":
        return None
    if reply.entry is None:
        raise RematchError("The model's reply names a candidate, but holds no entry.")
    # Winning one repository's task says nothing about the others.
    return reply.entry.model_copy(update={"transfer": False}).to_proposal(day(time.time()))


def _gist(proposal: Proposal) -> Json:
    return without_empty(proposal.model_dump(include={"description", "laws", "facts", "lessons"}))
