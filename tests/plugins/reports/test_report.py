"""`rematch report`, and the times that `why` prints."""

import re
import shutil
import time
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import DAY, Redirect, RematchError, forget
from rematch_core.services.costs import LEDGER
from rematch_plugins.reports.local import OwnLedger
from rematch_plugins.reports.report.command import report
from rematch_plugins.reports.report.figures import gather
from rematch_plugins.reports.report.periods import MOST, Periods
from rematch_plugins.reports.why import last_instant, stamp
from support.lakes import CORRECTION, live_in
from support.places import SHARED, needs_shared
from support.records import PNPM, ran, typed, work


def figures(sandbox):
    with sandbox.app() as app:
        return gather(OwnLedger(app))


def correct(sandbox, repo, text, **options):
    return sandbox.store_session(repo, [typed("go"), *ran("ls"), typed(text)], **options)


def test_the_report_agrees_with_why_and_reads_no_trace(sandbox, shop):
    entry = live_in(sandbox, shop)
    why = sandbox.json("why", entry.id)
    shutil.rmtree(sandbox.root.traces)
    found = sandbox.json("report")
    totals, (repeat,), (told,) = found["totals"], found["repeated"], found["entries"]
    assert [totals[key] for key in ("sessions", "corrections", "said_again", "skills_kept")] == [
        11,
        2,
        1,
        1,
    ]
    assert (repeat["quote"], repeat["times"], repeat["entry"]["name"]) == (
        CORRECTION,
        2,
        "use-pnpm",
    )
    assert [row["per_session"] for row in found["trend"]["periods"]] == [0, 0, 0, 0, 1, 1, 0]
    assert (told["timeline"], told["counters"], told["effect"]) == (
        why["transitions"],
        why["counters"],
        why["effect"],
    )
    assert (told["effect"]["before"]["mistakes"], told["effect"]["verdict"]) == (
        5,
        "helped",
    )


def test_history_that_is_imported_later_joins_the_baseline_and_a_disable_is_no_session(
    sandbox, shop
):
    entry = live_in(sandbox, shop, before=2, after=1)
    sandbox.store_session(shop, ran("pnpm i"), at=time.time() - 9 * DAY)
    sandbox.run("library", "disable", entry.id)
    work(sandbox, "count")
    (told,) = figures(sandbox)["entries"]
    counts = [
        (told["effect"][side]["mistakes"], told["effect"][side]["opportunities"])
        for side in ("before", "after")
    ]
    assert (counts, told["counters"]["harm"]) == ([(1, 2), (0, 1)], 1)


def test_repeats_follow_new_and_forgotten_sessions(sandbox, shop):
    said = "stop adding co-author lines, I told you"
    keys = [correct(sandbox, shop, said) for _ in range(2)]
    work(sandbox, "reflect", "maintain")
    correct(sandbox, sandbox.repo("api"), said.upper())
    work(sandbox, "reflect")
    assert [(item["times"], item["branches"]) for item in figures(sandbox)["repeated"]] == [(3, 2)]
    with sandbox.app() as app:
        forget(app, [app.sessions.get(key) for key in keys])
    assert (figures(sandbox)["repeated"], sandbox.files_holding(said)) == ([], [])


def test_unread_sessions_and_failures_do_not_bend_the_trend_and_spend_is_summed(sandbox, shop):
    key = correct(sandbox, shop, "no, that is wrong")
    work(sandbox, "reflect")
    correct(sandbox, shop, "no, wrong again")
    with sandbox.app() as app:
        app.redirects.save(Redirect("other", key, "", time.time(), kind="failure"))
        app.store.ensure(LEDGER)
        for age, purpose, tokens, outcome in [
            (0, "edit", 70, "ok"),
            (2, "classify", 500, "no answer"),
        ]:
            app.store.put(
                "model_calls",
                at=time.time() - age * DAY,
                purpose=purpose,
                tokens=tokens,
                outcome=outcome,
            )
    found = figures(sandbox)
    assert [found["totals"][key] for key in ("sessions", "unread_sessions", "unconfirmed")] == [
        2,
        1,
        1,
    ]
    assert [(row["sessions"], row["per_session"]) for row in found["trend"]["periods"]] == [(1, 1)]
    assert [found["spend"][key] for key in ("tokens", "last_day", "failed")] == [570, 70, 1]
    assert [row["tokens"] for row in found["spend"]["periods"]] == [500, 0, 70]


def test_a_prompt_cannot_alter_the_terminal_and_no_quotes_leaves_it_out(sandbox, shop, capsys):
    for _ in range(2):
        correct(sandbox, shop, "no, stop that \x1b[2J[bold]zebra\u202e crossing, it is wrong")
    work(sandbox, "reflect")
    page = sandbox.home / "new folder" / "report.html"
    with sandbox.app() as app:
        report(app)
        assert r"\x1b[2J[bold]zebra\u202e" in capsys.readouterr().out
        report(app, html=page)
        assert r"zebra\u202e" in page.read_text(encoding="utf-8")
        report(app, html=page, no_quotes=True, as_json=True)
    assert "zebra" not in page.read_text(encoding="utf-8") + capsys.readouterr().out


def test_an_empty_root_has_a_report_and_a_page_cannot_replace_a_folder_or_the_journal(
    sandbox, capsys
):
    with sandbox.app() as app:
        report(app)
        assert "nothing to report yet" in capsys.readouterr().out
        report(app, html=sandbox.home / "page.html")
        assert "No sessions yet" in (sandbox.home / "page.html").read_text(encoding="utf-8")
        for path, problem in [
            (sandbox.home, "is a folder"),
            (sandbox.root.database, "inside rematch's own"),
        ]:
            with pytest.raises(RematchError, match=problem):
                report(app, html=path)


def test_text_that_lint_refused_is_not_on_the_page(sandbox, shop):
    folder = sandbox.write_entry("leaky", "When deploying, read /home/someone/notes.", **PNPM)
    sandbox.run("create", "--from", folder, "--hold", cwd=shop, status=None)
    assert [(entry["status"], entry["description"]) for entry in figures(sandbox)["entries"]] == [
        ("refused", "")
    ]


def test_the_demo_writes_its_page_and_says_that_it_is_made_up(sandbox):
    sandbox.run("demo", "--html", "demo.html")
    page = (sandbox.home / "demo.html").read_text(encoding="utf-8")
    assert "on made-up sessions" in page
    assert "0 in 4" in page


@needs_shared
def test_real_histories_give_the_count_that_learn_gives(sandbox):
    learned = sandbox.json("learn", "--no-model", SHARED / "histories" / "claude-code")
    found = sandbox.json("report", "--html", "report.html")
    assert (
        sum(row["corrections"] for row in found["trend"]["periods"])
        == learned["corrections_found"]
        > 0
    )


@given(st.lists(st.integers(0, 900 * DAY), min_size=1, max_size=5), st.sampled_from([1, 5, 40]))
def test_every_time_falls_in_the_period_that_starts_before_it(offsets, shrink):
    times = [1.7e9 + offset / shrink for offset in offsets]
    periods = Periods(times)
    assert 0 < len(periods.starts) <= MOST
    for at in times:
        assert (
            periods.position(at)
            == sum(start <= date.fromtimestamp(at) for start in periods.starts) - 1
        )


def test_each_time_that_why_prints_includes_what_it_is_printed_beside(sandbox, shop):
    entry = live_in(sandbox, shop, before=2, after=4)
    printed = re.findall(
        r"^  (\S+)  (staged|keep) ", sandbox.run("why", entry.id).stdout, re.MULTILINE
    )
    assert len(printed) == 2
    for moment, event in printed:
        assert f"  {moment}  {event} " in sandbox.run("why", entry.id, "--asof", moment).stdout


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_a_printed_time_is_read_back_as_the_end_of_its_second_across_a_clock_change(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        change = datetime.fromisoformat("2026-10-25T01:00Z").timestamp()
        times = [
            change + seconds + part
            for seconds in range(-7200, 7200, 900)
            for part in (0, 0.5, 0.9999997)
        ]
        wrong = [at for at in times if not at <= last_instant(stamp(at)) < int(at) + 1]
    time.tzset()
    assert wrong == []


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("2027-01-02", "2027-01-02T23:59:59"),
        ("2027-01-02 15:04", "2027-01-02T15:04:59"),
        ("2027-01-02T15:04:05.5", "2027-01-02T15:04:05"),
    ],
)
def test_a_time_means_the_end_of_what_it_names(text, last):
    assert stamp(last_instant(text)) == last
