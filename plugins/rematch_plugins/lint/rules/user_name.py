"""Rule `user-name`: the user's login and name, and e-mail addresses."""

import getpass
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.kit.git import user_settings
from rematch_plugins.kit.imported import is_imported
from rematch_plugins.lint.sources import Hit, rule, search

_ADDRESS = r"[\w.+-]+@[A-Za-z0-9][\w-]*(?:\\?\.[\w-]+)*\\?\.[A-Za-z]{2,}\b"
_NO_PERSON = re.compile(
    r"(?i)^(?:git|no-?reply)@|@v?\d[\dx]*\\?\.|\.(?:png|jpe?g|svg|webp|[jt]s|json|service|patch)$"
)
_RESERVED = re.compile(r"(?i)[@.](?:example\.(?:com|org|net)|example|test|invalid)$")
_GENERIC = re.compile(
    r"(?:root|user|dev|developer|admin|administrator|runner|node|ubuntu|debian|ec2|vscode|codespace|docker|app|test|tester"
    r"|ci|build|builder|bot|agent|guest|nobody|default|home|work|git|github|actions|gitlab|jenkins|www|data|python|deploy"
    r"|vagrant|sandbox|claude|codex|code|rematch|your|name|the|me|demo|example|local|main|owner|unknown|[\W\d_])*",
    re.IGNORECASE,
)
#: Names that are also everyday words count only where they stand for a person.
_WORD = re.compile(
    r"mark|will|max|min|bill|grant|rob|pat|sue|ray|art|dean|frank|jack|chase|drew|may|june|rose|page|lane|dev|rich|ruby"
    r"|ada|sam|tim|don|ben|dan|jan|lin|hugo|julia|jasmine|mac|long|young|white|black|brown|green|gray|hope|case|cook"
    r"|best|read|field|fields|key|price|bell|hall|park|wood|stone|hill|king|day|west|north|love|power|small|short|strong"
    r"|walker|hunter|porter|carter|baker|miller|marshall|ward|hook|lock|post|cross|fox|wolf|bloom|swift|rust|law|sharp"
)


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for hit in search(entry, _ADDRESS):
        is_example = _RESERVED.search(hit.text) and is_imported(entry)
        if not (_NO_PERSON.search(hit.text) or is_example):
            yield hit.finding("This is an e-mail address. Remove it, or name the role instead.")
    for name in _own_names():
        for hit in search(entry, "(?i)" + r"\s".join(rf"\Q{part}\E" for part in name.split())):
            if _stands_for_a_person(hit):
                yield hit.finding('This is your name, login or address. Write "the user" instead.')


def _own_names() -> list[str]:
    names = {
        os.environ.get(f"GIT_{role}_{part}", "")
        for role in ("AUTHOR", "COMMITTER")
        for part in ("NAME", "EMAIL")
    }
    with suppress(OSError, KeyError, ImportError):
        names.add(getpass.getuser())
    if os.name == "nt":  # getpass knows only variables there, and a host may pass on none of them
        with suppress(OSError):
            names.add(os.getlogin())
    names.update(value for key, value in user_settings() if key in ("user.name", "user.email"))
    names = {name.encode(errors="replace").decode().replace("\\", " ").strip() for name in names}
    names = {name for name in names if not _GENERIC.fullmatch(name)}
    names |= {name.split()[at] for name in names for at in (0, -1)}
    return sorted(name for name in names if len(name.encode()) > 2 and not _GENERIC.fullmatch(name))


def _stands_for_a_person(hit: Hit) -> bool:
    if re.search(r"[A-Za-zÀ-ž\d]", hit.before[-1:] + hit.after[:1]):
        return False
    if not _WORD.fullmatch(hit.text.lower()):
        return True
    addressed = re.search(r"(?i)(?:\b(?:ask|tell|ping|notify) |/(?:home|Users)/|[@~])$", hit.before)
    return bool(
        addressed or re.match(r"['’]s\b| (?:prefers|wants|likes|said|says|asked)\b", hit.after)
    )
