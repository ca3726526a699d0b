"""A large skill, imported and split, in real hosts."""

import re
from pathlib import Path

import pytest

from rematch_core.testing.conformance import AdapterConformance
from support.authoring import SKILLS
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi
from support.places import needs_shared


@pytest.fixture(params=[ClaudeCode, Codex, Omp, OpenCode, Pi])
def host(request, sandbox, model):
    return request.param(sandbox, model)


class TestAuthoring:
    repo = AdapterConformance.repo

    @needs_shared
    def test_a_split_skill_resolves_as_a_package_and_the_right_unit_is_delivered(self, host, repo):
        sandbox = host.sandbox
        sandbox.run("import", "--forge", SKILLS / "claude-api", cwd=repo)
        sandbox.run("library", "approve", "--yes", "context-unit-retrieval")
        with host.session(repo) as chat:
            offer = chat.say("hello")
            router = Path(re.search(r"\((/[^()\n]*/claude-api/SKILL\.md)\)", offer)[1])
            assert "(units/00-index.md)" in chat.say("ok", host.read(router))
            index = router.parent / "units" / "00-index.md"
            link = re.search(r"\((\d+-amazon-bedrock\.md)\)", chat.say("ok", host.read(index)))[1]
            assert "### Amazon Bedrock" not in offer
            assert "### Amazon Bedrock" in chat.say("ok", host.read(index.parent / link))
            assert "## Context Editing" not in chat.say("ok")
            assert "## Context Editing" in chat.say(
                "clear old tool results out of the context automatically"
            )
        assert [skill["opened"] for skill in sandbox.json("audit", cwd=repo)["skills"]] == [1]
