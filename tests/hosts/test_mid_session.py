"""In each real host, a correction reaches its own session. The model is scripted."""

from contextlib import closing

import pytest

from rematch_core.testing.sandbox import wait_for
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi
from support.reflection import PNPM, Reflector, edit

CORRECTION = "why did you use npm?"


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Omp, OpenCode, Pi])
def test_a_correction_reaches_the_next_prompt_for_two_calls(kind, sandbox, model, shop):
    host = kind(sandbox, model)
    sandbox.run("install", host.name)
    if kind is Codex:
        with closing(host.server(sandbox.home)) as server:
            server.trust_hooks(sandbox.home)
    reflector = Reflector(model, host.answer)
    reflector.corrections[CORRECTION] = {}
    reflector.edits.append(edit("add", PNPM))
    with host.on_path(), host.session(shop) as chat:
        chat.say("add left-pad", "Added it.")
        chat.say(CORRECTION, "Added it with pnpm.")
        wait_for(lambda: "use-pnpm" in sandbox.entries(), "the lesson")
        sandbox.settle()
        assert reflector.prompts_read == [["add left-pad", CORRECTION]]
        assert len(reflector.edited) == 1
        assert reflector.grouped == []
        assert chat.say("now add is-odd").count(PNPM["description"]) == 1
