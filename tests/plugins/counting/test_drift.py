from datetime import date, timedelta

import pytest

from support.kept_entries import keep, statuses, use
from support.records import PNPM, work


@pytest.mark.parametrize("lost", ["pnpm-lock.yaml", "tools/add.sh"])
def test_an_entry_goes_stale_once_when_a_file_goes_and_can_earn_kept_again(sandbox, lost):
    repo = sandbox.repo("shop", "pnpm-lock.yaml", "tools/add.sh")
    body = "## Laws\n- Use `tools/add.sh`, and never write node.js or a missing/file.txt.\n"
    entry = keep(sandbox, repo, body, when=PNPM["when"] | {"repo_has": ["pnpm-lock.yaml"]})
    assert work(sandbox, "count")["use-pnpm"].status == "kept"
    (repo / lost).unlink()
    assert work(sandbox, "count")["use-pnpm"].status == "stale"
    assert use(sandbox, repo, entry, times=3)["use-pnpm"].status == "stale"
    assert use(sandbox, repo, entry)["use-pnpm"].status == "kept"


@pytest.mark.parametrize(("days", "status"), [(180, "kept"), (181, "stale")])
def test_a_fact_over_180_days_old_makes_an_entry_stale(sandbox, shop, days, status):
    keep(
        sandbox,
        shop,
        f"## Facts\n- The store is shared (as_of {date.today() - timedelta(days)}).\n",
    )
    assert statuses(sandbox) == {"shop": status}


@pytest.mark.parametrize(
    ("model", "status"), [("claude-opus-6", "kept"), ("gpt-6.3-astra", "stale")]
)
def test_a_new_model_family_that_takes_over_makes_an_entry_stale(sandbox, shop, model, status):
    entry = keep(sandbox, shop)
    assert use(sandbox, shop, entry, "ls", model, times=4)["use-pnpm"].status == "kept"
    assert use(sandbox, shop, entry, "ls", model)["use-pnpm"].status == status
