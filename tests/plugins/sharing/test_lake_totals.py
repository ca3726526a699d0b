from support.team_lake import fill_lake, totals_of_duckdb, totals_of_report


def test_the_references_query_gives_the_reports_totals(sandbox, tmp_path, monkeypatch):
    fill_lake(sandbox, tmp_path / "lake", machines=4)
    monkeypatch.chdir(tmp_path)
    expected = totals_of_report(sandbox, tmp_path / "lake")
    assert all(expected.values())
    assert totals_of_duckdb() == expected
