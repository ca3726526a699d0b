"""Batch mode's cycle, tasks and replays, with a shell script for a host."""

import pytest

from rematch_core.api import Input, RematchError, Start, TurnEnd, find_project, forget
from support.batch import (
    GOOD,
    KEEP_BASE,
    LEARNER,
    PROMPT,
    USELESS,
    Lab,
    candidate,
    leftovers,
    task_repo,
    verdicts,
)
from support.records import PNPM, ran, work


@pytest.fixture
def lab(sandbox, model):
    return Lab(sandbox, model)


@pytest.fixture
def repo(sandbox, monkeypatch):
    monkeypatch.chdir(repo := task_repo(sandbox))
    return repo


def vote(sandbox, repo, entry, command, times=1):
    for _ in range(times):
        sandbox.store_session(repo, ran(command), offered=[entry])
    work(sandbox, "count")
    with sandbox.app() as app:
        return app.library.get(entry).status


def test_a_candidate_is_staged_by_one_win_and_kept_only_by_a_second(sandbox, lab, repo):
    lab.propose(USELESS, GOOD | PNPM)
    assert verdicts(lab.build()) == {
        "reference": [False],
        "tidy-imports": [False],
        "run-generator": [True],
    }
    first, second, third = lab.editor.shown
    assert "nobody ran the generator" in first["failures"][0]["verdict"]
    assert (first["failures"][0]["steps"], first["files"]) == (
        ["shell: ls", "said: Done."],
        ["check.sh"],
    )
    assert [len(data.get("rivals", ())) for data in (first, second, third)] == [0, 1, 2]
    assert (sandbox.json("status")["traces"]["sessions"], leftovers(sandbox)) == (0, [])
    entry = work(sandbox, "count")["run-generator"]
    assert (entry.status, vote(sandbox, repo, entry.id, "pnpm i", times=4)) == (
        "provisional",
        "provisional",
    )

    assert verdicts(lab.build()) == {"reference": [False], "run-generator": [True]}
    assert (lab.statuses(), len(lab.editor.shown)) == ({"shop/run-generator": "kept"}, 3)
    assert lab.build()["results"] == ["The reference passed, so nothing was staged."]


def test_a_second_win_survives_counting_and_stays_under_watch(sandbox, lab, repo):
    lab.propose(GOOD | PNPM)
    lab.build(editors=1)
    lab.build()
    entry = work(sandbox, "count")["run-generator"].id
    assert vote(sandbox, repo, entry, "pnpm i") == "kept"
    assert vote(sandbox, repo, entry, "npm i", times=3) == "kept"
    assert vote(sandbox, repo, entry, "npm i") == "retired"


@pytest.mark.parametrize("agent", ['call "ls"', 'call "touch built.txt"'])
def test_a_loss_or_a_tie_on_the_next_run_retires_it_for_good(sandbox, lab, repo, agent):
    lab.propose(GOOD | PNPM)
    lab.build(editors=1)
    lab.agent(agent)
    lab.build()
    assert (
        vote(sandbox, repo, work(sandbox, "count")["run-generator"].id, "pnpm i", times=4)
        == "retired"
    )
    lab.agent(LEARNER)
    lab.propose(GOOD, GOOD)
    assert verdicts(lab.build()) == {"reference": [False]}
    assert lab.editor.shown[-1]["entries"] == [
        {"description": GOOD["description"], "withdrawn": True}
    ]


def test_editors_remember_what_lost_and_get_one_retry_after_lint(lab, repo):
    lab.propose(USELESS)
    lab.build(editors=1)
    linked = GOOD | {"laws": ["Follow https://build.example/steps."]}
    lab.propose(USELESS, linked, GOOD | {"repo_has": ["absent.lock"]}, GOOD | {"transfer": True})
    assert verdicts(lab.build(editors=2)) == {"reference": [False], "run-generator": [True]}
    asked, retried, other, other_retried = lab.editor.shown[1:]
    assert "nobody ran the generator" in asked["rejected"][0]["outcome"]
    assert retried["findings"] == ["It has been proposed before."]
    assert "[network]" in other["rejected"][1]["outcome"]
    assert lab.statuses() == {"shop/run-generator": "provisional"}
    assert "repo_has" in other_retried["findings"][0]


def test_a_winner_that_is_not_offered_starts_no_search_beyond_the_plan(
    sandbox, lab, repo, monkeypatch
):
    lab.propose(GOOD)
    lab.build(editors=1)
    monkeypatch.setattr("rematch_plugins.batch.arms.choose", lambda *_: [])
    assert ("is not offered" in lab.build(editors=3)["results"][0], len(lab.rollouts)) == (True, 2)


def test_a_candidate_may_not_reverse_a_live_entry(sandbox, lab, repo):
    sandbox.create(repo, "no-generator", "When preparing a build here, never start the generator.")
    lab.propose(GOOD, GOOD)
    assert verdicts(lab.build(editors=1)) == {"reference": [False]}
    assert "no-generator" in lab.editor.shown[1]["findings"][0]


@pytest.mark.parametrize(
    ("lucky", "staged"), [("1|4", {}), ("1|4|6", {"shop/tidy-imports": "provisional"})]
)
def test_with_repeats_a_win_needs_strictly_more_passes(lab, repo, lucky, staged):
    lab.agent(
        f'case $(wc -l < "$TMPDIR/../rollouts" | tr -d " ") in {lucky}) touch built.txt;; esac'
    )
    lab.propose(USELESS)
    assert verdicts(lab.build(editors=1, repeats=3, parallel=1))["reference"] == [
        True,
        False,
        False,
    ]
    assert lab.statuses() == staged


def test_an_outage_decides_nothing_and_the_next_run_carries_on(lab, repo):
    lab.editor.replies.extend([KEEP_BASE, candidate(GOOD), candidate(GOOD) | {"score": 1}])
    assert "unknown key 'score'" in lab.build()["results"][0]
    lab.agent('message error "" "overloaded"; exit')
    outcome = lab.build()
    assert (outcome["state"], outcome["results"]) == (
        "failed",
        ["pi did not finish the task: overloaded"],
    )
    lab.agent(LEARNER)
    assert [rollout["reused"] for rollout in lab.build()["rollouts"]] == [True, False]
    assert (len(lab.rollouts), len(lab.editor.shown)) == (3, 4)
    lab.agent('message error "" "overloaded"; exit')
    assert (lab.build()["state"], lab.statuses()) == (
        "failed",
        {"shop/run-generator": "provisional"},
    )


def test_the_token_cap_stops_an_agent_and_editors_are_in_the_ledger(sandbox, lab, repo):
    lab.agent('while :; do call "true"; sleep 0.05; done')
    outcome = lab.build(max_tokens=300)
    assert (outcome["state"], outcome["tokens"], outcome["rollouts"]) == ("capped", 300, [])
    lab.agent(LEARNER)
    assert lab.build(max_tokens=1000, editors=1)["tokens"] == 310
    assert [call["purpose"] for call in sandbox.json("status")["model"]["calls"]] == ["candidate-1"]


def test_a_task_is_saved_listed_run_by_name_and_forgotten_with_its_branch(sandbox, lab, repo):
    lab.build(save="build", editors=0, repeats=2)
    sandbox.git(repo, "rm", "-q", "check.sh")
    sandbox.git(repo, "commit", "-q", "-m", "Later")
    shown = sandbox.run("run", "build", "--yes").stdout
    assert "reference  0/2" in shown
    assert "the command exited with 1" in shown
    assert [(task["name"], task["prompt"]) for task in sandbox.json("tasks")] == [("build", PROMPT)]
    with sandbox.app() as app:
        forget(app, [], find_project(str(repo)).branch)
    assert sandbox.files_holding(PROMPT) == sandbox.files_holding("nobody ran") == []


def test_a_run_needs_the_user_and_a_yes(sandbox, lab, repo):
    arguments = ["run", "--prompt", PROMPT, "--verify", "true"]
    assert "--yes" in sandbox.run(*arguments, cwd=repo, status=1).stderr
    sandbox.env["CLAUDECODE"] = "1"
    assert "for the user" in sandbox.run(*arguments, "--yes", cwd=repo, status=1).stderr
    assert (lab.rollouts, sandbox.files_holding(PROMPT)) == ([], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verify": None}, "needs a --prompt and a verifier"),
        ({"prompt": " "}, "between 1 and"),
        ({"prompt": "Log in with ghp_" + "a1B2" * 9}, "credential"),
        ({"verify": "./absent.sh"}, "not in the commit"),
        ({"verify": "./check.sh"}, "not executable"),
        ({"junit": "/reports/out.xml"}, "relative path"),
        ({"commit": "--all"}, "is not a commit"),
        ({"repeats": 6}, "24 rollouts, and the cap is 20"),
        ({"parallel": 0}, "parallel"),
        ({"harness": "codex"}, "not on the PATH"),
        ({"verifier": "absent"}, "No plugin provides the verifier"),
        ({"verify": None, "mistake": "(?=x)"}, "RE2"),
        ({"save": "A Name"}, "cannot name a task"),
        ({"task": "status", "prompt": None, "verify": None}, "rematch runs status"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(lab, repo, options, message):
    with pytest.raises(RematchError, match=message):
        lab.build(**options)
    assert lab.rollouts == []


def test_a_worktree_of_an_excluded_repository_is_refused(sandbox, lab, repo, monkeypatch):
    sandbox.git(repo, "worktree", "add", tree := sandbox.folder / "tree")
    with sandbox.app() as app:
        app.save_settings(app.settings | {"exclude": [str(repo)]})
    monkeypatch.chdir(tree)
    with pytest.raises(RematchError, match="under `exclude`"):
        lab.build(editors=0)
    assert lab.rollouts == []


def corrected_session(sandbox, repo, commit):
    records = [Start(commit=commit), Input(text="add left-pad"), *ran("npm install left-pad")]
    records += [
        Input(id=f"said-{commit}", text="no, use pnpm, not npm"),
        *ran("pnpm add left-pad"),
        TurnEnd(),
    ]
    sandbox.store_session(repo, records, harness="pi")
    return work(sandbox, "reflect")


def test_a_redirect_is_replayed_at_its_commit_against_its_lessons_mistake(
    sandbox, lab, repo, monkeypatch
):
    (lesson,) = corrected_session(sandbox, repo, sandbox.git(repo, "rev-parse", "HEAD"))
    sandbox.git(repo, "rm", "-q", "check.sh")
    sandbox.git(repo, "commit", "-q", "-m", "Later")
    monkeypatch.chdir(sandbox.home)
    lab.agent("""[ "$prompt" = "add left-pad" ] && [ -f check.sh ] || exit
        if grep -q "lockfile" "$offer"; then call "pnpm add left-pad"; else call "npm install left-pad"; fi""")  # noqa: E501
    lab.propose(
        {
            "name": "mind-lockfile",
            "description": "When adding packages, use pnpm: it owns the lockfile.",
        }
    )
    outcome = lab.run(from_redirect=lesson, editors=1)
    assert verdicts(outcome) == {"reference": [False], "mind-lockfile": [True]}
    assert lab.editor.shown[0]["correction"] == "no, use pnpm, not npm"
    assert "npm install left-pad" in lab.editor.shown[0]["failures"][0]["verdict"]
    lab.run(from_redirect=sandbox.json("tasks", "redirects")[0]["id"])
    assert lab.statuses()["shop/mind-lockfile"] == "kept"


@pytest.mark.parametrize(
    ("commit", "message"), [("", "is unknown"), ("ab" * 20, "abababababab, which is gone")]
)
def test_a_redirect_whose_commit_is_unknown_or_gone_says_so(sandbox, lab, repo, commit, message):
    corrected_session(sandbox, repo, commit)
    with pytest.raises(RematchError, match=message):
        lab.run(from_redirect="said-")
    assert lab.run(from_redirect="said-", commit="HEAD", editors=0)["state"] == "done"


@pytest.mark.parametrize(
    ("agent", "shared", "own"),
    [(LEARNER, "kept", "retired"), ('call "ls"', "retired", "kept")],
    ids=["pass", "fail"],
)
def test_a_replay_decides_between_the_shared_copy_and_the_kept_entry(
    sandbox, lab, repo, agent, shared, own
):
    # With a body, the offer names the entry's file, which shows whose copy it is.
    lab.propose(GOOD | PNPM | {"laws": ["Start it in the top folder."]})
    lab.build(editors=1)
    lab.build()
    other = sandbox.repo("other")
    twin = sandbox.create(other, *GOOD.values(), "## Laws\n- Start it in the top folder.\n", **PNPM)
    vote(sandbox, other, twin["id"], "pnpm i", times=4)
    with sandbox.app() as app:
        (copy,) = app.library.entries("shared")
        assert next(item.data for item in app.sections("status") if item.key == "batch")[
            "replays"
        ] == [copy.name]
    sandbox.store_session(other, ran("pnpm i"), offered=[copy.id])
    work(sandbox, "count")
    assert list(lab.statuses().values()) == ["kept"] * 3

    lab.agent(
        f'[ $(grep -c run-generator "$offer") = 1 ] && grep -q {copy.id} "$offer" || exit\n{agent}'
    )
    assert verdicts(lab.run()) == {"shared/run-generator": [shared == "kept"]}
    work(sandbox, "count")
    assert lab.statuses() == {
        "shared/run-generator": shared,
        "shop/run-generator": own,
        "other/run-generator": own,
    }
    with pytest.raises(RematchError, match="Give a task"):
        lab.run()
