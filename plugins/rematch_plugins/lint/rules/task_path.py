"""Rule `task-path`: paths that hold only on one machine or for one task."""

import re
from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.kit.imported import is_imported
from rematch_plugins.lint.prohibition import is_prohibited
from rematch_plugins.lint.sources import Hit, rule, search

_REST = r"[^\s`\"'()<>|,;。、，]*"
_PATH = (
    rf"(?m)(?:^|[\s`\"'(\[=>,|^:*]|[^\x00-\x7f]|file://|\s-[A-Za-z])((?:/[\w.]|~(?:[a-z][\w-]*)?[/\\][\w.]"
    rf"|\$\{{?HOME\}}?/|%(?:USERPROFILE|(?:LOCAL)?APPDATA|TEMP)%|[A-Za-z]:(?:\\+|/)\w|\\\\[\w.-]{{2,}}\\\w\w){_REST})"
)
_SYSTEM_FOLDERS = re.compile(
    r"home|Users|root|tmp|var|private|opt|srv|mnt|Volumes|etc|usr|bin|sbin|nix|proc|sys|Library|Applications|System"
    r"|work|workspaces?|scratch|testbed|cygdrive"
)
#: Where systems and programs keep their own things, which is the same on the next machine.
_PORTABLE = re.compile(
    r"/(?:etc|usr|s?bin|opt|srv|proc|sys|dev|run|Library|Applications|System)(?:/.*)?"
    r"|/var(?:/(?!(?:folders|tmp|home)/).*)?|/tmp/?"
    r"|[Cc]:[\\/]+(?:Windows|Program|ProgramData)(?:[\\/].*)?"
    r"|(?:~|\$\{?HOME\}?)/(?:\.(?:config|cache|local|\w+rc|\w*profile|gitconfig)|Library)(?:/.*)?"
)
_CREDENTIALS = re.compile(r"/(?:\.(?:net|npm|pypi)rc|shadow|gcloud|gh|Keychains)\b")
#: A manual may name a scratch file, a place in anyone's home, or an example's path. These it may
#: not: one person's home, one run's temporary folder, and where keys are kept.
_PERSONAL = re.compile(
    r"[/\\](?:home|Users)[/\\]+(?!(?:user(?:name)?|you|me|name|runner|example)\b)\w|/var/folders/"
    r"|[/\\]\.(?:ssh|aws|gnupg|kube|docker|env|git-credentials)\b|credentials|auth\.json|\.\.[/\\]"
)
_SOURCE_FILE = re.compile(
    r"/[^/]+/.+\.(?:py|tsx?|go|rs|rb|java|c|cpp|h|sh|md|toml|ya?ml|log|csv|sql|db|env|conf|lock|txt)"
    r"|/(?:app|data|code|src|repo|builds?|projects?)/.+\.\w+"
)
_ROUTE_BEFORE = re.compile(
    r"(?:\b(?:GET|POST|PUT|PATCH|DELETE|route|endpoint|page|URL)s?:? |\b(?:href|to)=)[`\"']?$"
)


def is_system_folder(name: str) -> bool:
    return bool(_SYSTEM_FOLDERS.fullmatch(name))


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for hit in search(entry, _PATH):
        is_private = _PERSONAL.search(hit.text) or _CREDENTIALS.search(hit.text)
        if _is_local(hit) and (is_private or not is_imported(entry)):
            yield hit.finding(
                "This is an absolute, home or temporary path, which will not hold elsewhere. "
                "Write it relative to the repository's top folder, or describe the place in words."
            )


def _is_local(hit: Hit) -> bool:
    path = hit.text.rstrip(".:*!?]")
    is_portable = _PORTABLE.fullmatch(path) and ".." not in path and not _CREDENTIALS.search(path)
    if hit.before.strip() == "#!" or is_portable:
        return False
    if (
        path.startswith("~/")
        and re.search(r"\b(?:alias|import)", hit.before + hit.after)
        and "/." not in path
    ):
        return False  # Some JavaScript projects call their source folder `~`.
    if not path.startswith("/"):
        return not re.match(r"\w:\\[nrtsdw](?![a-z]{2,}\\)", path)  # As in the string "a:\n".
    near = hit.before[-40:]
    # A slash between two words, or after a glob or a placeholder, starts no path.
    if re.search(
        r"(?:[^\W\x00-\x7f]/?(?<![\u3040-\u9fff])|[\w/.`\"']\*+|<[\w-]+>|[\w}][`\"'])$", near
    ):
        return False
    top, _, below = path[1:].partition("/")
    if _ROUTE_BEFORE.search(near) or re.match(r"`? (?:route|endpoint|page)\b", hit.after):
        return False
    if not is_system_folder(top):
        after_cd = re.search(r"\bcd [`\"]?$", near)
        return bool(
            after_cd
            or (
                _SOURCE_FILE.fullmatch(path[:300])
                and top not in ("api", "static", "assets", "docs")
            )
        )
    # `^/tmp/` describes a kind of place; `^/home/ada/` is one machine's.
    if hit.source.kind == "pattern":
        return bool(re.match(r"\w", below))
    if top.startswith("workspace") and re.match(r"[:{]", below):
        return False
    return bool(below) or (top in ("root", "testbed") and not is_prohibited(hit))
