import os
import subprocess
import sys

import pytest

from rematch_core.api import RematchError, parse_object, write_atomic


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,}', "remove the comma"),
        (" \n", "it is empty"),
        ('// mine\n{"a": 1}', "remove the comment"),
        ('{"a": 1 /* mine */}', "remove the comment"),
        ('```json\n{"a": 1}\n```', "remove the ``` lines"),
        ("{“a”: 1}", "plain double quotes"),
    ],
)
def test_json_as_people_mistype_it_is_refused_with_the_cause(text, cause):
    with pytest.raises(RematchError, match=cause):
        parse_object(text.encode(), "it")


def test_a_write_clears_only_what_dead_writers_of_that_file_left(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    kept = {f".a.{os.getppid()}.tmp", f".b.{ended.pid}.tmp", ".a.mine.tmp", f".a.{ended.pid}.bak"}
    for name in (*kept, f".a.{ended.pid}.tmp"):
        (tmp_path / name).touch()
    write_atomic(tmp_path / "a", "new")
    assert set(os.listdir(tmp_path)) == kept | {"a"}
