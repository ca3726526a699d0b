"""A large team's lake in real Spark. `nox -s spark` runs it."""

import os
import shutil
import time

import pytest

from support.team_lake import SPARK_VIEWS, TOTALS, fill_lake, totals_of_duckdb, totals_of_report

sql = pytest.importorskip("pyspark.sql", reason="run by `nox -s spark`")
#: The sandbox clears the environment.
JAVA = os.environ.get("JAVA_HOME") or os.path.realpath(shutil.which("java") or "")
MACHINES = int(os.environ.get("REMATCH_TEST_MACHINES", "200"))


def totals_of_spark():
    builder = sql.SparkSession.builder.master("local[2]")
    builder.config("spark.ui.enabled", "false")
    builder.config("spark.ui.showConsoleProgress", "false")
    builder.config("spark.sql.shuffle.partitions", "2")
    with builder.getOrCreate() as spark:
        exec(SPARK_VIEWS, {"spark": spark})
        return dict(map(tuple, spark.sql(TOTALS).collect()))


def timed(name, action):
    began = time.perf_counter()
    result = action()
    print(f"{name}: {time.perf_counter() - began:.1f} s")
    return result


@pytest.mark.timeout(1800)
def test_spark_and_duckdb_give_the_reports_totals(sandbox, tmp_path, monkeypatch):
    lake = tmp_path / "lake"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAVA_HOME", JAVA.removesuffix("/bin/java"))
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    timed(f"{MACHINES} machines", lambda: fill_lake(sandbox, lake, MACHINES))
    expected = timed("import and report", lambda: totals_of_report(sandbox, lake))
    print(f"{len(list(lake.rglob('*.gz'))):,} files: {dict(sorted(expected.items()))}")
    assert timed("DuckDB", totals_of_duckdb) == expected
    assert timed("Spark, with its start", totals_of_spark) == expected
