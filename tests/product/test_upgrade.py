"""What people made with the first release works after `pip install` replaces it."""

from support.claude_files import Child, context
from support.records import NO_NPM
from support.release import install_release, upgrade
from support.sharing import Team

KINDS = ("harness", "hook-mode", "lint-rule", "shipping-target", "verifier")


def test_the_plugins_that_it_generated_pass_their_tests_unchanged(sandbox):
    install_release(sandbox)
    for kind in KINDS:
        sandbox.run("plugins", "new", f"old-{kind}", "--kind", kind)
    sandbox.run("plugins", "install", *(f"./old-{kind}" for kind in KINDS))
    upgrade(sandbox)
    for kind in KINDS:
        assert " passed" in sandbox.run("plugins", "test", f"old-{kind}").stdout


def test_its_launcher_still_offers_denies_and_traces(sandbox, shop):
    install_release(sandbox)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "claude-code")
    sandbox.create(shop, "brief", "When replying, be brief.")
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)
    upgrade(sandbox)
    with Child(sandbox, shop) as child:
        assert "be brief" in context(child.start())
        child.prompt("no, use pnpm here, not npm")
        assert "Use pnpm." in child.shell("npm install a")
    sandbox.settle()
    assert sandbox.json("status")["traces"]["sessions"] == 1
    assert not sandbox.root.log_file.exists()


def test_a_rule_that_it_shipped_is_checked_followed_and_shipped_again_as_a_line(sandbox):
    team = Team(sandbox, {"CLAUDE.md": "Be brief.\n"})
    install_release(sandbox)
    sandbox.create(team.repo, "no-log", "When logging, use the logger.", mistake={"content": "LOG"})
    sandbox.run("ship", "no-log", "--push", cwd=team.repo)
    [branch] = team.branches()
    team.git("merge", "-q", f"origin/{branch}")
    team.git("push", "-q")
    upgrade(sandbox)
    (team.repo / "a.ts").write_text("LOG\n")
    assert "a.ts:1: [no-log]" in sandbox.run("check", "--team", cwd=team.repo, status=1).stdout
    assert [rule["status"] for rule in sandbox.json("team", cwd=team.repo)] == [
        "provisional (yours)"
    ]
    sandbox.run("ship", "no-log", "--push", cwd=team.repo)
    assert team.branches() == [branch]
    assert "- When logging, use the logger. <!-- rematch:no-log -->" in team.file("CLAUDE.md")
