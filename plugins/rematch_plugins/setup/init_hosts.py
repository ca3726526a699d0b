"""Finding the hosts on this machine, and what installing would do to each."""

from dataclasses import dataclass, field

from rematch_core.api import App, Change, Checkup, Harness, RematchError
from rematch_plugins.setup.hosts import checkup_of, installer_of, planner_of


@dataclass
class Host:
    name: str
    checkup: Checkup | None
    #: None if the adapter cannot say.
    changes: list[Change] | None = None
    #: Why it cannot be installed.
    obstacle: str = ""
    #: What the user has still to do.
    left: list[str] = field(default_factory=list)

    @property
    def by_hand(self) -> str:
        return self.checkup.by_hand if self.checkup else ""


def find_hosts(app: App, named: list[str]) -> list[Host]:
    for name in named:
        installer_of(app, name)
    known = [harness.name for harness in app.plugins.all(Harness) if harness.installer]
    hosts, programs = [], []
    for name in dict.fromkeys(named or known):
        with app.warning_on_failure(f"Could not look for {name}"):
            checkup = checkup_of(app, name)
            programs += [checkup.program] if checkup else []
            if named or app.root.harness(name).exists() or (checkup and checkup.is_present()):
                hosts.append(Host(name, checkup))
    if not hosts:
        raise RematchError(
            f"No host was found: none of {', '.join(programs)} is on the PATH or has any history. "
            "Name one with `rematch init --harness NAME`, or see `rematch demo`."
        )
    for host in hosts:
        try:
            planner = planner_of(app, host.name)
            host.changes = list(planner.plan_install(app.root)) if planner else None
        except (RematchError, OSError) as error:
            host.obstacle = str(error)
    return hosts
