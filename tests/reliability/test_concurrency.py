from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support.claude_files import Child
from support.used_root import fill, observe

SESSIONS = 16
CALLS = 25


def live_session(sandbox, shop, number):
    with Child(sandbox, shop) as child:
        child.start()
        child.prompt(f"task {number}")
        for call in range(CALLS):
            assert child.shell(f"pnpm add {number}-{call}", "ok") == ""
        child.event("Stop", last_assistant_message="Done.")
        child.command_hook("SessionEnd")
    return f"claude-code/{child.id}"


def test_sixteen_sessions_beside_the_worker_an_import_and_approvals_lose_nothing(sandbox, shop):
    fill(sandbox, shop)
    approved = ["no-npm", "tidy", "stuck-detector", "context-unit-retrieval"]
    commands = [
        ["learn", "--no-model"],
        ["import", "--history"],
        *(["library", "approve", "-y", n] for n in approved),
    ]
    with ThreadPoolExecutor(SESSIONS + len(commands)) as pool:
        sessions = pool.map(partial(live_session, sandbox, shop), range(SESSIONS))
        complaints = [done.stderr for done in pool.map(lambda words: sandbox.run(*words), commands)]
        keys = list(sessions)
    sandbox.settle()
    state = observe(sandbox)
    entries = {
        name: (pending, evidence, votes)
        for _, name, _, pending, _, evidence, votes in state["entries"]
    }
    assert (any(complaints), sandbox.root.log_file.exists(), state["problems"]) == (
        False,
        False,
        [],
    )
    whole = ["start", "input", *["call", "result"] * CALLS, "reply", "turn_end", "end"]
    assert [[kind for kind in state["records"][key] if kind != "delivery"] for key in keys] == [
        whole
    ] * SESSIONS
    assert [entries[name][0] for name in approved] == [[]] * len(approved)
    assert (entries["use-pnpm"][1], entries["tidy"][2]["clean"]) == (4, 4 + SESSIONS)
