from support.claude_files import Transcript


def test_past_the_bound_the_oldest_traces_without_a_correction_go_and_stay_gone(sandbox, shop):
    folder = sandbox.home / "history"
    Transcript(shop, at=1e9).corrected().save(folder)
    for number in range(1, 6):
        Transcript(shop, at=1e9 + 1000 * number).prompt(f"task-{number} " + "word " * 2000).save(
            folder
        )
    sandbox.run("config", "set", "trace_megabytes", "0.04")
    sandbox.run("learn", "--no-model", folder)
    assert sandbox.json("learn", "--no-model", folder)["imported"]["sessions"] == 0
    assert [number for number in range(1, 6) if sandbox.files_holding(f"task-{number}")] == [
        3,
        4,
        5,
    ]
    assert "use pnpm here" in sandbox.run("why", "use-pnpm").stdout
    assert "those up to 2001-09-0" in sandbox.run("digest").stdout


def test_traces_are_trimmed_while_counting_is_disabled(sandbox, shop):
    folder = sandbox.home / "history"
    for number in range(1, 6):
        prompt = f"task-{number} " + "word " * 2000
        Transcript(shop, at=1e9 + 1000 * number).prompt(prompt).save(folder)
    sandbox.run("config", "set", "trace_megabytes", "0.04")
    sandbox.run("config", "set", "disabled_plugins", '["count"]')
    sandbox.run("learn", "--no-model", folder)
    assert not sandbox.files_holding("task-1")
    assert sandbox.files_holding("task-5")
