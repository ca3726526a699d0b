import pytest

from rematch_core.api import Seen, ToolCall, ToolResult


@pytest.mark.parametrize("in_memory", [0, 3, 100])
def test_a_record_is_new_once_whether_or_not_it_fits_in_memory(monkeypatch, in_memory):
    monkeypatch.setattr("rematch_core.traces.seen._IN_MEMORY", in_memory)
    ids = ["a", "A", "a\0b", "\ud83d", "\ud83e", "1", "1.0"]
    records = [ToolCall(id=name, tool="shell") for name in ids]
    records += [ToolResult(id=name) for name in ids]
    seen = Seen()
    assert [seen.add(record) for record in records * 2] == [True] * 14 + [False] * 14
