from rematch_core.traces.files import append
from rematch_core.traces.recent import RecentTraces
from rematch_core.traces.records import Reply


def test_a_kept_trace_follows_its_file(sandbox):
    traces = RecentTraces(sandbox.root)
    for count in (1, 2):
        append(traces.part("test/one"), [Reply(text="Done.")])
        assert len(list(traces.read("test/one"))) == count
    traces.erase("test/one")
    assert list(traces.read("test/one")) == []
