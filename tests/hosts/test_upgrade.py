"""A host that the first release set up, after an upgrade in place and no new `install`."""

import pytest

from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi
from support.records import NO_NPM
from support.release import install_release, upgrade


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Omp, OpenCode, Pi])
def test_the_host_still_offers_denies_and_learns(sandbox, model, shop, kind):
    host = kind(sandbox, model)
    sandbox.program("pnpm")
    install_release(sandbox)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    sandbox.create(shop, "brief", "When replying, be brief.")
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)
    upgrade(sandbox)
    with host.session(shop) as chat:
        request = chat.say("add left-pad", host.shell("npm install left-pad"))
        chat.say("remember: never edit the changelog by hand")
    assert "When replying, be brief." in request
    assert "Use pnpm." in request
    assert any("changelog" in name for name in sandbox.entries())
    assert not sandbox.root.log_file.exists()
