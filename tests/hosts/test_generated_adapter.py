"""The adapter that `plugins new` writes, on its stand-in host. It needs no real host, but is as slow as one."""

from support.environments import use_inner_environment


def test_an_outsiders_adapter_passes_the_conformance_suite(sandbox):
    use_inner_environment(sandbox)
    sandbox.run("plugins", "new", "acme", "--kind", "harness")
    sandbox.run("plugins", "install", "./acme")
    output = sandbox.run("plugins", "test", "acme", "--", "-v", "tests/test_conformance.py").stdout
    assert "test_a_correction_is_learned_offered_in_one_repository_and_kept PASSED" in output
