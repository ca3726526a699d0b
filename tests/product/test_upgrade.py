"""What people made with the first release works after `pip install` replaces it."""

from support.claude_files import Child, context
from support.records import NO_NPM
from support.release import install_release, upgrade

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
