"""Which model may read a session: the one on its own route, or the runner that the user named."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from rematch_core.app import App
from rematch_core.base.errors import RematchError
from rematch_core.base.files import write_atomic
from rematch_core.base.output import plural
from rematch_core.base.parse import parse_object
from rematch_core.base.project import is_excluded
from rematch_core.contracts.harness import ModelRunner
from rematch_core.declarations import load_target
from rematch_core.entries.state import EntryState
from rematch_core.services.model_names import model_family
from rematch_core.traces.routes import (
    Clue,
    Login,
    NoModel,
    Obstacle,
    Route,
    RoutedRunner,
    StoredRoute,
    recorded_login,
)
from rematch_core.traces.summary import Session

#: How many of a route's latest sessions have their folders' settings tried.
_FOLDERS = 50
#: The keys of `when` that keep an entry from some hosts or models.
_AUDIENCE = frozenset({"harness", "model", "except_model"})
_NAME_A_RUNNER = "`rematch config set model.runner NAME` sends every session to one runner."


class Router:
    """Decides which runner and model may be sent a session's words."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._excluded = app.policy.excluded_folders()
        self._runners: dict[str, ModelRunner | None] = {}
        self._available: dict[str, ModelRunner | None] = {}
        self._routed_runners: dict[str, RoutedRunner | None] = {}
        self._stored: dict[tuple[str, int], StoredRoute] = {}
        self._models: dict[StoredRoute, Route | NoModel] = {}
        self._defaults: dict[Route, Login | None] = {}
        #: What was last found in the way of each route. Only the worker knows what the worker can
        #: reach.
        self._findings_file = app.root.run / "waiting.json"

    def of(self, session: Session) -> StoredRoute | None:
        """None if no model may read the session. It starts no program."""
        if self._excluded and is_excluded(session.cwd, self._excluded):
            return None
        key = (session.key, session.size)
        if key not in self._stored:
            self._stored[key] = self._read(session)
        return self._stored[key]

    def model_for(self, stored: StoredRoute) -> Route | NoModel:
        """It may start the host, once for each route, to learn where a call would go."""
        if stored not in self._models:
            # the route may be that of a session that has only just begun
            vars(self).pop("_sessions", None)
            self._models[stored] = self._without_runner(stored) or self._find(stored)
        return self._models[stored]

    def obstacle(self, stored: StoredRoute) -> NoModel | None:
        """Why the route's sessions wait, as last found. It starts no program."""
        if found := self._findings.get(repr(stored)):
            return NoModel(Obstacle(found[0]), found[1])
        return self._without_runner(stored)

    def has_obstacles(self) -> bool:
        return bool(self._findings)

    def named(self) -> Route | None:
        """The runner that the policy names, if it is there."""
        policy = self._app.policy.model
        if policy.runner and self.runner(policy.runner):
            return Route(policy.runner, policy.provider or "", policy.name or "")
        return None

    def may_send(self, session: Session, route: Route) -> bool:
        """Whether the session's quotes may join a call.

        Naming a runner in the policy sends everything to it.
        """
        stored = self.of(session)
        if stored is None or self._app.policy.model.runner:
            return stored is not None
        own = self.model_for(stored) if stored.runner == route.runner else None
        if not isinstance(own, Route):
            return False
        same_login = (own.provider, own.login) == (route.provider, self._login_of(route))
        return same_login and model_family(own.model) == model_family(route.model)

    def may_show(self, state: EntryState, route: Route) -> bool:
        """Whether an entry's text may join a call. It may be the user's words, or their gist.

        It may where the route's own sessions are offered it, or have told it all themselves.
        """
        if self._is_offered(state, route):
            return True
        named = bool(self._app.policy.model.runner)
        sessions = (self._app.sessions.get(item.session) for item in state.evidence)
        return all(self.may_send(session, route) if session else named for session in sessions)

    def describe(self, route: Route) -> str:
        """The model and who pays, for the user."""
        login = self._login_of(route)
        runner = self._routed(route.runner)
        model = (
            route.model
            or (runner.model_to_ask(login, "") if runner and login else "")
            or "its default model"
        )
        if login:
            return f"{route.runner} with {model}, paid by {login}"
        if route.runner == "endpoint":
            return f"{model} at {self._app.policy.model.url}, with no login"
        return f"{route.runner} with {model}, paid by the login that it uses by default"

    def ask_about_history(
        self, sessions: Iterable[Session], confirm: Callable[[str], bool]
    ) -> None:
        """Put a question for each route that cannot be told, and keep the answer in the policy."""
        for stored, count in self._unknown(sessions).items():
            model = self._latest_model(stored)
            answer = None
            for login in self._reachable(stored):
                question = (
                    f"It is not on record where {plural(count, 'session')} of {stored.runner} ran "
                    f"({model or 'no model named'}{_hint(stored)}). "
                    f"Send their prompts through {login}?"
                )
                if confirm(question):
                    answer = login
                    break
            self._keep_answer(stored, answer)

    def agree_to_history(self, sessions: Iterable[Session]) -> None:
        """For `--yes`: answer for the history that no sign puts anywhere but on one login."""
        for stored in self._unknown(sessions):
            clue = stored.seen_by
            if isinstance(clue, Clue) and (login := self._only_login(stored, clue)):
                self._keep_answer(stored, login)

    def runner(self, name: str) -> ModelRunner | None:
        """None unless it is available."""
        if name not in self._available:
            runner = self._load(name)
            self._available[name] = runner if runner and runner.available() else None
        return self._available[name]

    def _is_offered(self, state: EntryState, route: Route) -> bool:
        live = state.live
        if not live or live.revision != state.current.hash or route.runner not in self._hosts:
            return False
        return _AUDIENCE.isdisjoint(self._app.library.report(state).when)

    def _unknown(self, sessions: Iterable[Session]) -> dict[StoredRoute, int]:
        """The routes that cannot be told, each with its number of sessions."""
        unknown = {}
        for stored, count in Counter(filter(None, map(self.of, sessions))).items():
            found = self.model_for(stored) if isinstance(stored.seen_by, Clue) else None
            if isinstance(found, NoModel) and found.reason is Obstacle.UNKNOWN_ROUTE:
                unknown[stored] = count
        return unknown

    def _keep_answer(self, stored: StoredRoute, login: Login | None) -> None:
        settings = self._app.settings
        model_settings = settings.get("model", {})
        answer = list(login) if login else None
        answers = model_settings.get("history", {}) | {_question_key(stored): answer}
        self._app.save_settings(settings | {"model": model_settings | {"history": answers}})
        del self._models[stored]
        self.model_for(stored)

    def _load(self, name: str) -> ModelRunner | None:
        if name not in self._runners:
            self._runners[name] = None
            for provider in self._app.plugins.providers("runner"):
                if provider.name == name:
                    with self._app.warning_on_failure(f"The model runner {name} did not load"):
                        self._runners[name] = load_target(provider.target)(self._app.policy)
        return self._runners[name]

    def _routed(self, name: str) -> RoutedRunner | None:
        # checking a protocol is too slow to do for each session
        if name not in self._routed_runners:
            runner = self._load(name)
            self._routed_runners[name] = runner if isinstance(runner, RoutedRunner) else None
        return self._routed_runners[name]

    def _read(self, session: Session) -> StoredRoute:
        policy = self._app.policy.model
        if policy.runner and (
            policy.runner != session.harness or policy.name or not session.provider
        ):
            return StoredRoute(policy.runner)
        runner = None if policy.runner else self._routed(session.harness)
        if runner is None:
            return StoredRoute(session.harness, session.provider, model_family(session.model))
        seen_by: Login | Clue | None = (
            recorded_login(self._app.root, session.key) if session.live else None
        )
        if seen_by is None and session.provider:
            seen_by = runner.clue(session)
        provider = seen_by.provider if seen_by else ""
        return StoredRoute(session.harness, provider, model_family(session.model), seen_by)

    def _without_runner(self, stored: StoredRoute) -> NoModel | None:
        named = self._app.policy.model.runner
        if named == "none":
            return NoModel(Obstacle.SWITCHED_OFF, "`model.runner` is none.")
        if not self._load(stored.runner):
            return NoModel(
                Obstacle.NO_RUNNER,
                f"No plugin provides the runner {stored.runner}. {_NAME_A_RUNNER}",
            )
        if not self.runner(stored.runner):
            needs = (
                "A host must be on the PATH, and an endpoint needs `model.url` and `model.name`."
            )
            return NoModel(Obstacle.NO_RUNNER, f"The runner {stored.runner} is not ready. {needs}")
        if not (stored.provider or named):
            return NoModel(Obstacle.NO_RUNNER, f"No provider is on record. {_NAME_A_RUNNER}")
        return None

    def _find(self, stored: StoredRoute) -> Route | NoModel:
        if not stored.provider:
            return self.named() or Route(stored.runner)
        runner = self._routed(stored.runner)
        if runner is None or stored.seen_by is None:
            return Route(stored.runner, stored.provider, self._latest_model(stored))
        login = self._match(stored, stored.seen_by, runner)
        if isinstance(login, NoModel):
            self._note(stored, login)
            return login
        self._note(stored, None)
        model = runner.model_to_ask(login, self._latest_model(stored, login))
        return Route(stored.runner, login.provider, model, login)

    def _match(
        self, stored: StoredRoute, seen_by: Login | Clue, runner: RoutedRunner
    ) -> Login | NoModel:
        if isinstance(seen_by, Clue):
            answers = self._app.policy.model.history
            if _question_key(stored) not in answers:
                return self._infer(stored, seen_by, runner)
            answer = answers[_question_key(stored)]
            if answer is None:
                again = "`rematch config unset model.history` has you asked again."
                return NoModel(
                    Obstacle.DECLINED,
                    f"You chose not to send this history of {stored.runner}. {again}",
                )
            seen_by = Login(*answer)
        if seen_by in self._reachable(stored):
            return seen_by
        text = (
            f"{stored.runner} ran on {seen_by}, which rematch cannot reach. "
            f"{runner.remedy(seen_by)}"
        )
        return NoModel(Obstacle.UNREACHABLE, text)

    def _infer(self, stored: StoredRoute, clue: Clue, runner: RoutedRunner) -> Login | NoModel:
        if not clue.assumed and (login := self._only_login(stored, clue)):
            return login
        reachable = self._reachable(stored)
        if not reachable or (clue.sure and clue.address and not any(map(clue.fits, reachable))):
            wanted = Login(clue.provider, clue.address or "", "login")
            text = (
                f"History of {stored.runner} needs {wanted}, which rematch cannot reach. "
                f"{runner.remedy(wanted)}"
            )
            return NoModel(Obstacle.UNREACHABLE, text)
        text = (
            f"It is not on record where {stored.runner} ran. "
            "`rematch learn` in a terminal asks you, once."
        )
        return NoModel(Obstacle.UNKNOWN_ROUTE, text)

    def _only_login(self, stored: StoredRoute, clue: Clue) -> Login | None:
        """The one login that fits, if the host has not been seen to use another."""
        if not clue.sure:
            return None
        reachable = self._reachable(stored)
        fitting = [login for login in reachable if clue.fits(login)]
        if len(fitting) != 1:
            return None
        if clue.address or self._recorded(stored) | set(reachable) == set(fitting):
            return fitting[0]
        return None

    def _recorded(self, stored: StoredRoute) -> set[Login]:
        """The logins that the host's traced sessions have used with this provider."""
        traced = (s for s in self._sessions if s.live and s.harness == stored.runner)
        logins = (recorded_login(self._app.root, session.key) for session in traced)
        return {login for login in logins if login and login.provider == stored.provider}

    def _reachable(self, stored: StoredRoute) -> Sequence[Login]:
        own = (s.cwd for s in self._sessions if s.harness == stored.runner and self.of(s) == stored)
        folders = list(dict.fromkeys(islice(own, _FOLDERS)))
        return self._logins(stored.runner, stored.provider, self._latest_model(stored), folders)

    def _login_of(self, route: Route) -> Login | None:
        if route.login is None and route not in self._defaults:
            logins = self._logins(route.runner, route.provider, route.model)
            self._defaults[route] = next(iter(logins), None)
        return route.login or self._defaults[route]

    def _logins(
        self, name: str, provider: str, model: str, folders: Sequence[str] = ()
    ) -> Sequence[Login]:
        if runner := self._routed(name):
            with self._app.warning_on_failure(f"The login of {name} could not be told"):
                return runner.logins(provider, model, folders)
        return ()

    def _latest_model(self, stored: StoredRoute, login: Login | None = None) -> str:
        """The last of its family on that route, since an old session's own may have
        been withdrawn.
        """
        for session in self._sessions:
            other = self.of(session) if session.harness == stored.runner and session.model else None
            if (
                other
                and other.family == stored.family
                and (other == stored or (login and other.seen_by == login))
            ):
                return session.model
        return ""

    @cached_property
    def _hosts(self) -> set[str]:
        return {harness.name for harness in self._app.installed_harnesses()}

    @cached_property
    def _sessions(self) -> list[Session]:
        return self._app.sessions.recent()

    @cached_property
    def _findings(self) -> dict[str, list[str]]:
        with suppress(OSError, RematchError):
            return parse_object(self._findings_file.read_bytes(), self._findings_file)
        return {}

    def _note(self, stored: StoredRoute, obstacle: NoModel | None) -> None:
        before = dict(self._findings)
        if obstacle:
            self._findings[repr(stored)] = [obstacle.reason, obstacle.text]
        else:
            self._findings.pop(repr(stored), None)
        if self._findings != before:
            write_atomic(self._findings_file, json.dumps(self._findings))


def _hint(stored: StoredRoute) -> str:
    address = stored.seen_by.address if stored.seen_by else None
    return f", perhaps at {address}" if address else ""


def _question_key(stored: StoredRoute) -> str:
    clue = stored.seen_by
    assert isinstance(clue, Clue)
    words = (
        stored.runner,
        clue.provider,
        clue.address,
        stored.family,
        "" if clue.sure else "unsure",
    )
    return " ".join(filter(None, words))
