"""Opening a pull request with `gh`, or saying where to open it. Nothing merges it."""

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

from rematch_core.api import RematchError, find_program, one_line, redact, run_bounded

#: A remote's host and path, without its credentials or port.
_HOSTED = re.compile(r"(?:\w+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/\\:]{2,}):(?!//))/?(.+?)(?:\.git)?/?")
_OTHER_FORGES = {
    "gitlab": "-/merge_requests/new?merge_request%5Bsource_branch%5D={head}&merge_request%5Btarget_branch%5D={base}",
    "bitbucket": "pull-requests/new?source={head}&dest={base}",
}
_SECONDS = 120


def open_request(folder: Path, remote_url: str, base: str, head: str, title: str, body: str) -> str:
    """Returns a line for the user. A request that is open already gets the new title and body."""
    hosted = _HOSTED.fullmatch(remote_url)
    host, path = (hosted[1] or hosted[2], hosted[3]) if hosted else ("", "")
    page = next((page for forge, page in _OTHER_FORGES.items() if forge in host), "")
    address = (page or "compare/{base}...{head}?expand=1").format(base=quote(base), head=quote(head))
    by_hand = (
        f"Open the pull request at https://{host}/{path}/{address}"
        if "." in host
        else f"Ask for {head} to be merged into {base} at {redact(remote_url)}"
    )
    if page or not (program := find_program("gh")):
        return by_hand
    # Left to choose, gh would address a fork's request to its upstream. A host with no dot is an ssh alias.
    repo = ["--repo", f"{host}/{path}" if "." in host else path] if hosted else []

    def gh(*arguments: str, stdin: str = "") -> str:
        env = {**os.environ, "GH_PROMPT_DISABLED": "1"}
        done = run_bounded([program, "pr", *arguments, *repo], stdin=stdin, cwd=folder, env=env, seconds=_SECONDS)
        if done.returncode:
            raise RematchError(one_line(redact(done.stderr), 500))
        return done.stdout.strip()

    text = ("--title", title, "--body-file", "-")
    try:
        listed = json.loads(gh("list", "--head", head, "--base", base, "--state", "open", "--json", "url") or "[]")
        if listed:
            gh("edit", listed[0]["url"], *text, stdin=body)
            return f"Updated {listed[0]['url']}"
        return f"Opened {gh('create', '--head', head, '--base', base, *text, stdin=body)}"
    except (RematchError, ValueError) as error:
        raise RematchError(f"{head} was pushed, but gh failed: {error}\n{by_hand}") from None
