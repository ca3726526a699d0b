import json
import shutil

from rematch_core.api import Harness, Input, Run, find_project, load_target, run_phases
from rematch_harness_kit import jsonl
from support.claude_files import Transcript
from support.histories import import_history


def prompts(sandbox):
    with sandbox.app() as app:
        records = [
            record for session in app.sessions.recent() for record in app.traces.read(session.key)
        ]
    return [(record.how, record.text) for record in records if isinstance(record, Input)]


def branches(sandbox):
    with sandbox.app() as app:
        return sorted(session.branch for session in app.sessions.recent())


def write_rollout(folder, cwd, **meta):
    rows = [
        ("session_meta", {"id": "0199aaaa-0000-7000-8000-000000000001", "cwd": str(cwd), **meta}),
        ("event_msg", {"type": "user_message", "message": "hello"}),
    ]
    lines = [
        json.dumps({"timestamp": "2027-01-02T10:00:00Z", "type": kind, "payload": row})
        for kind, row in rows
    ]
    folder.mkdir(parents=True)
    (folder / "rollout-2027-01-02T10-00-00-1.jsonl").write_text("\n".join(lines) + "\n")


def test_a_record_past_the_size_limit_is_reported_and_costs_only_itself(sandbox, monkeypatch):
    monkeypatch.setattr(jsonl, "LINE_LIMIT", 2000)
    planted = json.dumps(Transcript("/work").prompt("inside the long line").rows[0])
    path = (
        Transcript("/work").prompt("before").prompt(planted * 30).prompt("after").save(sandbox.home)
    )
    import_history(sandbox, path)
    assert prompts(sandbox) == [("typed", "before"), ("typed", "after")]
    [warning] = sandbox.warnings
    assert "line 2 is" in warning


def test_a_file_whose_beginning_changed_is_read_again_though_it_did_not_shrink(sandbox):
    transcript = Transcript("/work").prompt("one").prompt("two")
    import_history(sandbox, transcript.save(sandbox.home))
    transcript.prompt("put first")
    transcript.rows.insert(0, transcript.rows.pop())
    assert import_history(sandbox, transcript.save(sandbox.home))["prompts"] == 1
    assert sorted(text for _, text in prompts(sandbox)) == ["one", "put first", "two"]


def test_records_repeated_under_new_times_count_once_but_words_said_twice_count_twice(sandbox):
    transcript = Transcript("/work").corrected()
    transcript.rows += [row | {"timestamp": "2030-01-01T00:00:00Z"} for row in transcript.rows]
    counts = import_history(sandbox, transcript.prompt("add a").save(sandbox.home))
    assert (counts["prompts"], counts["tool_calls"]) == (3, 2)


def test_text_typed_in_mid_turn_is_read_once_however_it_was_stored(sandbox):
    transcript = Transcript("/work").prompt("start")
    for text, attached in [("only queued", False), ("also attached", True)]:
        for operation in ("enqueue", "remove"):
            transcript.row("queue-operation", operation=operation, content=text)
        if attached:
            transcript.row("attachment", attachment={"type": "queued_command", "prompt": text})
        transcript.shell("ls")
    import_history(sandbox, transcript.save(sandbox.home))
    assert prompts(sandbox) == [
        ("typed", "start"),
        ("busy", "only queued"),
        ("busy", "also attached"),
    ]


def test_projects_whose_folder_names_collide_are_told_apart_by_their_records(sandbox):
    places = ["/code/日本", "/code/中国", "/code/a-b", "/code/a/b"]
    for place in places:
        Transcript(place).prompt("hello").save(sandbox.home / ".claude" / "projects" / "-code---")
    import_history(sandbox)
    assert branches(sandbox) == sorted({find_project(place).branch for place in places})


def test_sessions_in_deleted_worktrees_join_their_repository_by_path_or_recorded_remote(sandbox):
    repo = sandbox.repo("shop", remote="git@example.com:org/shop.git")
    Transcript(repo / ".claude" / "worktrees" / "fix").prompt("hello").save(
        sandbox.home / ".claude" / "projects" / "p"
    )
    write_rollout(
        sandbox.home / ".codex" / "sessions",
        "/gone",
        git={"repository_url": "https://example.com/org/shop"},
    )
    import_history(sandbox)
    assert branches(sandbox) == [find_project(str(repo)).branch] * 2


def test_evidence_outlives_an_expired_transcript_and_install_mentions_the_setting(sandbox, shop):
    projects = sandbox.home / ".claude" / "projects"
    Transcript(shop).corrected().save(projects / "shop")
    import_history(sandbox)
    shutil.rmtree(projects)
    with sandbox.app() as app:
        run_phases(
            app, ["import", "reflect", "count", "maintain"], Run(history=True, use_model=False)
        )
        [[evidence]] = [
            state.evidence for state in app.library.entries() if state.name == "use-pnpm"
        ]
        assert app.traces.quote(evidence.session, evidence.record) == "no, use pnpm here, not npm"
        installer = load_target(app.plugins.get(Harness, "claude-code").installer)
    assert "cleanupPeriodDays" in " ".join(installer.install(sandbox.root))
    assert not (sandbox.home / ".claude" / "settings.json").exists()


def test_codexs_history_is_found_in_a_relocated_folder(sandbox, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(sandbox.home / "else where"))
    write_rollout(sandbox.home / "else where" / "archived_sessions", "/work")
    assert import_history(sandbox)["prompts"] == 1
