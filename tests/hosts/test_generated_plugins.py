"""What `plugins new` writes, at work. The model is scripted, so this shows plumbing only."""

from support.claude_code import ClaudeCode
from support.environments import use_inner_environment


def install_new(sandbox, name, kind):
    use_inner_environment(sandbox)
    sandbox.run("plugins", "new", name, "--kind", kind)
    sandbox.run("plugins", "install", f"./{name}")


def test_the_hook_mode_denies_in_a_real_host(sandbox, model, shop):
    host = ClaudeCode(sandbox, model)
    install_new(sandbox, "limit", "hook-mode")
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    hook = {
        "mode": "limit",
        "match": {"command": "^touch "},
        "times": 1,
        "message": "One is enough.",
    }
    sandbox.create(shop, "one-file", hook=hook, approve=True)
    assert "One is enough." in host.once(
        shop, "make files", host.shell("touch a"), host.shell("touch b")
    )
    assert [path.name for path in shop.glob("?")] == ["a"]


def test_the_verifier_judges_a_real_rollout(sandbox, model, shop):
    host = ClaudeCode(sandbox, model)
    install_new(sandbox, "within", "verifier")
    model.script(host.shell("touch stray.txt"), "Done.")
    task = ["--prompt", "Fix the cart.", "--verifier", "within", "--settings", '{"only": "^src/"}']
    with host.on_path():
        done = sandbox.run("run", *task, "--editors", "0", "--yes", "--json", cwd=shop)
    assert "should have been left alone: stray.txt" in done.stdout
