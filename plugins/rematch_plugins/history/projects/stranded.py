"""What `doctor` says of lessons that no folder is offered any more."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator

from rematch_core.api import SHARED, App, Item, Session, branch_label, plural, repository_name

_NAMED = 5


def stranded(app: App) -> Iterator[Item]:
    worked_in: dict[str, list[Session]] = defaultdict(list)
    for session in app.sessions.all():
        worked_in[session.branch].append(session)
    folders = app.sessions.folders()
    present = {f: app.projects.find(f) for f in sorted({*folders, os.getcwd()}) if os.path.isdir(f)}
    reached = {SHARED, *(branch for project in present.values() for branch in project.branches)}
    lessons: dict[str, list[str]] = defaultdict(list)
    for state in app.library.entries():
        if state.branch not in reached and state.status != "retired":
            lessons[app.projects.names.current(state.branch)].append(state.name)
    for branch, names in lessons.items():
        # Without sessions it came from another machine, and may simply not be cloned here.
        if branch not in worked_in:
            continue
        last = max(worked_in[branch], key=lambda session: session.last).cwd
        heirs = {
            project.branch: project.top
            for folder, project in present.items()
            if folder == last or branch_label(project.branch) == branch_label(branch)
        }
        listed = ", ".join(names[:_NAMED]) + (", …" if names[_NAMED:] else "")
        fate = "now holds another project" if last in present else "is gone"
        text = (
            f"Stranded in {repository_name(branch)}: {plural(len(names), 'lesson')} ({listed}). "
            f"It was last worked on in {last}, which {fate}."
        )
        if len(heirs) == 1:
            data = {"fix": f"rematch join {branch} {shlex.quote(heirs.popitem()[1])}"}
            text += " If the project has ended, retire them with `rematch library retire`."
        else:
            text += " If it has moved, start a session in its new folder, or join the two."
            data = {"next": f"rematch join {branch} FOLDER"}
        yield Item(text, "projects", data)
