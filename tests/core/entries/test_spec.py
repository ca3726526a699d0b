import pytest

from rematch_core.api import BUDGET, Entry, LintContext, Proposal, RematchError, run_lint

LINE = "Before committing, run `make check`."
OMISSION = {"expect": {"command": "^make check"}, "before": {"command": "^git commit"}}
WRITTEN = {"file": "AGENTS.md", "text": "- Run make check before each commit."}


def lesson(**fields):
    given = {"name": "check-first", "description": LINE, "when": {"always": True}} | fields
    return Proposal.model_validate(given).to_entry()


def rules_broken(sandbox, entry, used=0):
    with sandbox.app() as app:
        return [found.rule for found in run_lint(app.plugins, entry, LintContext(budget_used=used))]


def test_a_proposals_omission_and_written_line_reach_its_report(sandbox):
    entry = lesson(omission=OMISSION, written=WRITTEN)
    with sandbox.app() as app:
        state = app.gate.stage(entry, "shared", "create", [app.sessions.record_request(LINE)])
        report = app.library.report(state)
    assert report.omission == OMISSION
    assert report.written == WRITTEN


@pytest.mark.parametrize(
    "spec",
    [
        {"omission": {"before": {"command": "^git commit"}}},
        {"omission": {"expect": {}}},
        {"written": {"file": "../AGENTS.md", "text": "x"}},
        {"written": {"file": "/etc/hosts", "text": "x"}},
    ],
)
def test_an_unusable_omission_or_written_line_is_refused(sandbox, spec):
    with pytest.raises(RematchError, match=next(iter(spec))):
        _ = Entry.read(sandbox.write_entry("check-first", LINE, **spec)).spec


def test_lint_finds_a_bad_pattern_in_an_omission(sandbox):
    assert rules_broken(sandbox, lesson(omission={"expect": {"command": "("}})) == ["trigger"]


def test_a_written_rule_takes_no_budget():
    assert lesson(written=WRITTEN).always_on == 0


@pytest.mark.parametrize("fields", [{}, {"laws": [LINE]}, {"details": "Docs need no check."}])
def test_a_full_budget_refuses_no_lesson_of_one_line(sandbox, fields):
    assert rules_broken(sandbox, lesson(**fields), used=BUDGET) == []


def test_a_full_budget_refuses_a_longer_entry(sandbox):
    assert rules_broken(sandbox, lesson(laws=["Read its output."]), used=BUDGET) == ["budget"]
