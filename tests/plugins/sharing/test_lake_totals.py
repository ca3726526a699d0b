import pytest

from rematch_plugins.sharing.lake.files import Folder, pack
from rematch_plugins.sharing.lake.tables import CORRECTIONS
from support.team_lake import fill_lake, totals_of_duckdb, totals_of_report


def test_the_references_query_gives_the_reports_totals(sandbox, tmp_path, monkeypatch):
    fill_lake(sandbox, tmp_path / "lake", machines=4)
    monkeypatch.chdir(tmp_path)
    expected = totals_of_report(sandbox, tmp_path / "lake")
    assert all(expected.values())
    assert totals_of_duckdb() == expected


@pytest.mark.parametrize("machines", ["ab", "ba"])
def test_a_correction_that_two_machines_group_differently_counts_once(
    sandbox, tmp_path, monkeypatch, machines
):
    lake = tmp_path / "lake"
    fill_lake(sandbox, lake, machines=1)
    before = totals_of_report(sandbox, lake)
    row = {"session": "s", "branch": "shared", "at": 1.0, "kind": "correction", "lesson": ""}
    for machine, (group, records) in zip(machines, [("x", "xs"), ("y", "yzs")], strict=True):
        rows = [row | {"record": record, "repeat": group} for record in records]
        Folder(lake).write(CORRECTIONS, pack(machine * 16, 10**12, rows))
    monkeypatch.chdir(tmp_path)
    after = totals_of_report(sandbox, lake)
    assert after["repeated"] == before["repeated"] + 1
    assert totals_of_duckdb() == after
